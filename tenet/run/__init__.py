"""A run: its plan, the loop of rounds, and the delivery. It reports events and knows no caller."""
