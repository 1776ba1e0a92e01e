"""`slicetoll explain`: the findings that bear on one workload."""
