"""Skills: their catalog, the gate that calls them, and the runs that use them."""
