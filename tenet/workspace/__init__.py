"""Any commit as a fresh tree, in a sandbox, with the project installed."""
