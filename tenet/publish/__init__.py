"""Which branch a run works on, and how its result reaches GitHub."""
