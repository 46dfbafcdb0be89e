"""A script that stands in for a language model, so that the demo needs no key or download."""
