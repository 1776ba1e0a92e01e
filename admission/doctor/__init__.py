"""`slicetoll doctor`: every finding of `diagnosis`, and those of the checks that must call the cluster."""
