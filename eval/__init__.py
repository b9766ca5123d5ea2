"""The built-in agents, a folder each. What lies in a `sandbox/` runs on the project's Python."""
