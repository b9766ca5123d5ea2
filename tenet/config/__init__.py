"""Agent files and `.tenet/config.toml`."""
