"""People, their roles and groups, API keys and encrypted secrets."""
