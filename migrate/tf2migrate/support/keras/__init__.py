"""Keras 2 on Keras 3."""
