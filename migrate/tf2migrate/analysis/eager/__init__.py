"""The interpreter for TF2 programs: what tapes record, and what `tf.function` traces."""
