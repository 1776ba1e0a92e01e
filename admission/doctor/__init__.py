"""Checks a live cluster.

`read` fetches each collection once, into a `Target`. The checks are pure functions of that, but for the certificate's
and the dry runs. `run` holds their table, and `findings` prints the report.
"""
