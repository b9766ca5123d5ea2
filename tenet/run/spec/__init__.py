"""From a spec to the checks and the agent file of a build."""
