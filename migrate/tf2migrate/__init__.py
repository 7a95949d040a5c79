"""Rewrite TensorFlow 1 programs as native TensorFlow 2."""
