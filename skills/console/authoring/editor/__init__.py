"""The editor of a skill's draft: a form without braces, and the same draft as YAML."""
