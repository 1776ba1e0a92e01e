"""One module for each subject. A check yields findings, and nothing where it does not apply."""
