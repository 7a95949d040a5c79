"""Variables, their TF1 names, and checkpoints."""
