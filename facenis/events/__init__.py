"""Where visits go once they are decided: to sinks, and to the visit log."""
