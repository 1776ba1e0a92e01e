"""What a template asks for, whose word counts, and what it costs.

Start at `reading`. `resources` has the names by which a container can ask.
"""
