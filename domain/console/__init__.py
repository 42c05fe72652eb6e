"""What only the console keeps: sessions, hourly totals, forecast runs and the player directory."""
