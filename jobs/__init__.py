"""What a worker does. Queued jobs name these functions by their dotted paths, so keep the names."""
