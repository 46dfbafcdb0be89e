"""The static checks that a workflow must pass before it is published."""
