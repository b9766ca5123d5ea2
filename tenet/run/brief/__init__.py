"""What the coder is told for a round."""
