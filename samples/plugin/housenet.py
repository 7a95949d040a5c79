"""An in-house wrapper around TF1. Programs import it as an installed library."""

import tensorflow as tf


def leaky(x, leak=0.1):
    return tf.maximum(x, leak * x)


def jitter(x, amount):
    return x + tf.random_normal(tf.shape(x), stddev=amount)


def on_farm(job):
    return tf.Session("grpc://" + job)
