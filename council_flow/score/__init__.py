"""The score that rates a discussion out of 100."""
