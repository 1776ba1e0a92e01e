"""For a Workload that waits for quota: where it stands, when it starts at the latest, and what would start now."""
