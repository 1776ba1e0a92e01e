"""Why a workload is not running."""
