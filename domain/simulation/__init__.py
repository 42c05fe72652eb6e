"""Forecasts: bots that play a pack through the rules in players/."""
