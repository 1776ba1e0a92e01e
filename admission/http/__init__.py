"""Serving HTTP, for the webhook and for the probes of the controller."""
