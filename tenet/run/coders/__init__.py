"""What makes a change: Claude, or any command."""
