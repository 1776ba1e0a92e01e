"""Fill a Snapshot from a cluster: by listing it once for a command, or by watching it for the controller."""
