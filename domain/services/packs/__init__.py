"""Publishing, rolling back and pausing content."""
