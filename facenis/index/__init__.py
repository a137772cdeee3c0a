"""Approximate search in a large gallery."""
