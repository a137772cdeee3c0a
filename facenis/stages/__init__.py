"""The stage protocols, the built-in stages, and how stages are found and built."""
