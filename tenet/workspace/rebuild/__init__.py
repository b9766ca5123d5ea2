"""Building each tree from its own source, so that nothing measures what setup built."""
