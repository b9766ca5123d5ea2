"""How a project wants its commits, changelog and pull requests written."""
