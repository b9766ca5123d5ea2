"""cli-speed: how long the project's commands take to start."""
