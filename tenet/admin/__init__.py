"""What the web pages show and change, without Flask."""
