"""Why a workload does not run. It passes these stages in order: queue, quota, admission checks, Pods.

These findings are whole sentences about "it". One that is OK and has a remedy is an ordinary wait.
"""
