"""Puts the installed TensorFlow back to the behaviour of 1.15."""

import logging

import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import once_per_process, v1


@once_per_process
def behave_as_tf1() -> None:
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel(logging.ERROR)  # These switches announce their own deprecation.
    v1.disable_v2_behavior()
    logger.setLevel(level)


behave_as_tf1()
