"""Pod templates and pod sets: where a kind keeps them, and how their containers add up."""
