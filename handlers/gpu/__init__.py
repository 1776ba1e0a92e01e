"""Profiles, cards and the syntax of fallbacks. Nothing here knows a Kubernetes object."""
