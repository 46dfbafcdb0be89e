"""Text is stored in English, and put into the viewer's language when it is shown."""
