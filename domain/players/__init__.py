"""Commands, and the pure rules that decide them."""
