"""The admin site, and the pages that cross layers."""
