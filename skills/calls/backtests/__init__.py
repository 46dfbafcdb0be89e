"""What a policy would have done to a skill's past calls. Start reading at `replay`."""
