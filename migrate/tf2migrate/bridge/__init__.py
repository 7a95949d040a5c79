"""Runs TF1 programs, graph and Session included, on today's TensorFlow."""
