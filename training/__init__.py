"""Seeded scripts that remake the models in facenis/data."""
