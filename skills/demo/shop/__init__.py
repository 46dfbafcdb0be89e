"""A made-up shop: the backend that the demo's skills act on."""
