"""`queues`, `usage` and `explain`. Only `session` and the modules called `read` talk to the cluster."""
