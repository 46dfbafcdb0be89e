"""Reading documents, reviewing contracts, and writing reports and minutes."""
