"""A run: from its frozen plan, through rounds, to a confirmed result."""
