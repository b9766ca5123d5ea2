"""Shell scripts that run in the sandbox and record each failed stage of a pipe."""
