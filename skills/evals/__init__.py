"""Testing a skill before it ships, and looking over the library as a whole."""
