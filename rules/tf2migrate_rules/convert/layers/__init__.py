"""The layers of `tf.layers` and slim."""
