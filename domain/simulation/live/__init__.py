"""Real players, read from their journals: as worlds, as a profile, and as the start of a forecast."""
