"""One review: its object, its owners, whether it is charged, and the plan for each template."""
