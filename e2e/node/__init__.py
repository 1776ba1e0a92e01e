"""A cluster with a real kubelet and no Docker, and what `make e2e-kind` shares with it."""
