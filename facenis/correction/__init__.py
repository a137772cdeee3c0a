"""The paper's image repair, on faces."""
