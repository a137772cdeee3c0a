"""Chains the stages, with no SQL and no terminal."""
