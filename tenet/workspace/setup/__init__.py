"""Installing a project's dependencies, once for all its runs."""
