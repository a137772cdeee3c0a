"""From photos to stored samples."""
