"""The allocators that cut slices."""
