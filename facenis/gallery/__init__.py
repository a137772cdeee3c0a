"""Tables and transactions. Crops and templates are bytes here; nothing imports a vision library."""
