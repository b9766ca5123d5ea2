"""Setting a repository up: which agents suit it, their files, and what a night will cost."""
