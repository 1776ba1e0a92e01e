"""Tests against a real API server, and the benchmarks. docs/development.md says how to run them."""
