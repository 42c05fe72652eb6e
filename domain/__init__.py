"""Rules and ports: no I/O, clock, randomness or framework."""
