"""Tables as people save them, in CSV or Excel: reading their cells, and writing new ones."""
