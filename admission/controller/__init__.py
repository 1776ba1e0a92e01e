"""Keeps the cluster in step with `desired`: it reads, works out what should be, and writes the difference."""
