"""The pack: what designers write, and what makes it valid."""
