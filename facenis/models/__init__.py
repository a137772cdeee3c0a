"""Model files: installing, loading and running them."""
