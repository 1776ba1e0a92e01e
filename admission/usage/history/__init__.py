"""`slicetoll usage --since`: what was used and wasted. Prometheus is the store, and does the sums."""
