"""What is in the cluster, as small typed values that a listing can be folded into page by page. Pure."""
