"""The queue, the card and batch decisions."""
