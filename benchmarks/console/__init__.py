"""How fast the console's pages are once an instance has been busy for months."""
