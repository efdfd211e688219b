"""Rendering the prompt of a turn, for runs, dry runs and estimates alike."""
