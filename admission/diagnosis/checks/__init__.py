"""One module for each subject. A check yields findings, and nothing where it does not apply.

`doctor` runs those that `table` lists. `explain` runs only `BEARING_ON_WORKLOADS`, and tells of a finding if its
`subjects` include the workload's namespace, ClusterQueue or flavor.
"""
