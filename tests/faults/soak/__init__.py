"""The soak: many writes through real processes that keep being killed, and then a reckoning."""
