"""Which agents run, and for how many rounds."""
