"""Pictures with captions. Knows nothing of galleries or pipelines."""
