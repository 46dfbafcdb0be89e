"""What people look back at: the timeline of one thing, the dashboard and the exceptions."""
