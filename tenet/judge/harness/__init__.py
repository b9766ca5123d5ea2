"""Scripts that run in the sandbox and call an eval's `evaluate`."""
