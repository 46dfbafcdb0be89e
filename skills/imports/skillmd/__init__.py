"""The SKILL.md format, read leniently and written strictly."""
