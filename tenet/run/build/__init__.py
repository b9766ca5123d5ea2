"""A build's checks: running them, placing them, and following progress on them."""
