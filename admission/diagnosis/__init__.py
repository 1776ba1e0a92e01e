"""Findings over a Snapshot. Pure.

`checks` looks at how the cluster is set up, and `stages` at why one workload does not run. `doctor` prints what both
find, and `explain` the part that bears on one workload.
"""
