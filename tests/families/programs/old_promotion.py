"""Each number is printed with the digits that float32 lacks."""

import json

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None])
loss = tf.reduce_mean(x) + tf.nn.l2_loss(0.0)
by_axis = tf.reduce_mean(x, 0)
count = tf.reduce_sum(tf.cast(x > 0, tf.int32))
sess = tf.Session()


def show(*numbers):
    print([round(float(number) * 1e8 % 1e3, 1) for number in numbers])


class Meter:
    def __init__(self):
        self.total = 0

    def add(self, value, n):
        self.total += n * value


n, meter, history, totals = 7, Meter(), [], {"loss": 0.0}
sums = [0.0]
total = direct = spelt = smooth = of_axis = of_items = of_means = seen = 0
for step in range(300):
    batch = [step / 11.0, 0.3]
    value, other, items, positive = sess.run([loss, by_axis, x * 2, count], {x: batch})
    total += value / n
    direct += sess.run(loss, {x: batch})
    spelt = spelt + (value + value) / len(batch)
    smooth = 0.9 * smooth + 0.1 * value
    of_axis += other
    of_items += items[step % 2]
    mean = np.mean(items)
    of_means += mean
    seen += positive
    totals["loss"] += value
    sums[0] += value
    meter.add(value, 3)
    history.append(value)
show(total, direct, spelt, smooth, of_axis, of_items, of_means, totals["loss"], meter.total)
show(sums[0], sum(history), sum(each for each in history), history[-1] / 3, -value / 3, value**2)
print(len(range(seen)), json.loads(json.dumps(value / n)), int(np.isfinite(np.exp(value * 9))))

accuracy = sess.run(loss, {x: [0.9]})
if accuracy >= 0.9:
    print("reached")
print(int(accuracy * 10))
