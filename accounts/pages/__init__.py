"""The pages for signing in, and for looking after one's own sign-in."""
