"""Make room: give an admitted Pod its place on a card, by stopping the least that may be stopped.

`waiters` says who is due a place, and `victims` who may be stopped. `search` finds the best way, and `choice` puts
these together. `steps` says what to write next to carry a choice out.
"""
