import glob

import tensorflow as tf


class Logger:
    def __init__(self, prefix):
        from tensorflow.core.util import event_pb2
        from tensorflow.python import pywrap_tensorflow

        self.event_pb2 = event_pb2
        self.pywrap_tensorflow = pywrap_tensorflow
        self.writer = pywrap_tensorflow.EventsWriter(prefix.encode())

    def write(self, step, number):
        value = tf.Summary.Value(tag="number", simple_value=float(number))
        event = self.event_pb2.Event(summary=tf.Summary(value=[value]))
        event.step = step
        self.writer.WriteEvent(event)
        self.writer.Flush()


def feed_for(given, value):
    if hasattr(given, "make_feed_dict"):
        return given.make_feed_dict(value)
    return {given: value}


x = tf.placeholder(tf.float32, [])
square = x * x
logger = Logger("events")
with tf.Session() as sess:
    for step in range(3):
        logger.write(step, sess.run(square, feed_for(x, step)))
for event in tf.train.summary_iterator(glob.glob("events.out.tfevents.*")[0]):
    print(event.step, [value.simple_value for value in event.summary.value])
