"""Looking after a gallery."""
