"""What exists: skills and their versions, connections, models, lists and agents."""
