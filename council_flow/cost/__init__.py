"""What a run may cost, what it did cost, and whether its caps have room."""
