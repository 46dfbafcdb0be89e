"""From a draft to the version that agents call: its number, its review and its rollout."""
