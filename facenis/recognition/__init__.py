"""Who is in a photo, and why."""
