"""Sentences, and how they reach a terminal or a pipe."""
