"""From what should be faster to an agent, with a workload that Claude writes if need be."""
