"""Keeps GB and compute in Nodes' status. `amount` and `plan` are pure; `reconciler` talks to the cluster."""
