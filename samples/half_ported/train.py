"""Half-way to TF2: `minimize` inside `tf.function`, with a tape that has recorded nothing."""

import tensorflow as tf


class Decay:
    def __init__(self):
        self.log_rate = tf.Variable(0.0)
        self.rate = tf.exp(self.log_rate)
        self.optimizer = tf.keras.optimizers.SGD(0.5)

    @tf.function
    def step(self, times, amounts):
        loss = tf.reduce_sum(tf.square(tf.exp(-self.rate * times) - amounts))
        self.optimizer.minimize(loss, [self.log_rate], tape=tf.GradientTape())
        return loss


model = Decay()
for step in range(4):
    loss = model.step(tf.constant([1.0, 2.0]), tf.constant([0.6, 0.4]))
    print(f"step {step}: loss {float(loss):.4f}")
