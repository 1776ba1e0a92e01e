"""What should be in the cluster, worked out from the inventory and the settings. Pure."""
