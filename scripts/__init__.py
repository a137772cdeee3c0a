"""Scripts that set up a checkout and remake parts of the docs."""
