"""Tests beside the frameworks' real operators, which `make e2e-operators` runs."""
