"""Keras 2, standalone or as `tf.keras`, on Keras 3."""
