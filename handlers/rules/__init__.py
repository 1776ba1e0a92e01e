"""One module per policy. None imports another.

A rule judges one object as it is stored. Who is stopped to make room is for `admission.desired.room` to say.
"""
