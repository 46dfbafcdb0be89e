"""Deciding in Slack and Feishu. Only `slack.py` and `feishu.py` import an SDK."""
