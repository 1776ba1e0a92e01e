"""`slicetoll serve`: the HTTPS server around the handlers."""
