"""Where repository code runs, and within which limits."""
