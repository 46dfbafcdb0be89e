"""How fast the log is to write and to search, and how much memory its tools need."""
