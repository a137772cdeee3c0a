"""The pictures that facenis draws for people to look at."""
