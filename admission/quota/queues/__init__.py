"""From GPU Nodes and the teams' shares to Kueue's objects."""
