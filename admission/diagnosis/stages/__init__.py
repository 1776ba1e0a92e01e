"""The stages that a workload passes: queue, quota, admission checks, Pods. Each says why one has not passed it."""
