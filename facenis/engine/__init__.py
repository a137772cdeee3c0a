"""A gallery joined to its pipeline."""
