"""Asking a language model. It is handed the model's settings, and knows no catalog."""
