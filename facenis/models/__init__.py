"""Models that are installed on request, and are not in the wheel."""
