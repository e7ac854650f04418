"""Safe reading, whole writing, progress and processes."""
