"""From raw scores to an answer."""
