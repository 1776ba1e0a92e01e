"""Claims, on a back end that gives them. `handlers.backends.placeholders` says how they get past Kueue."""
