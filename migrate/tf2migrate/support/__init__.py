"""The parts of tf2_support.py. Converted programs get a copy of those that they use."""
