"""GitHub's API: the app's tokens, what Tenet reads, and what it writes."""
