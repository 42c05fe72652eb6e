"""The rule of each command, and the parts that the rules share."""
