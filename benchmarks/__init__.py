"""Scripts that remake the figures in docs/. Each prints Markdown tables."""
