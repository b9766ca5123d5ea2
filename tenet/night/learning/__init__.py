"""What earlier rounds teach: tuples, the product context and the policy head."""
