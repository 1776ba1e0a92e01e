"""Manifests and YAML, read and written as kubectl does."""
