"""What a template asks for, whose word counts, and what it costs."""
