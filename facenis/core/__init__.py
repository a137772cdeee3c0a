"""Plain values, with no vision library and no SQL."""
