"""Build agents: writing checks for a spec, running them, and steering the builder."""
