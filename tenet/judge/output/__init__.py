"""Reading what an eval printed: its score, its checks, and lines that are not its own."""
