"""Variables, their names, and checkpoints."""
