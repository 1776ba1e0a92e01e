"""Users' values in messages."""


def quoted(value: object) -> str:
    """Show a user's value in a message: short, on one line, with no control characters."""
    text = ascii(value)
    return text if len(text) <= 80 else text[:77] + "..."
