"""Kubernetes' own conventions: unstructured JSON, patches, quantities and well-known names."""
