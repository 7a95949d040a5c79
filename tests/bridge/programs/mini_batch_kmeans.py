# TF 1.15 has a race here. The recording is of the order that converted programs take too.
import numpy as np
import tensorflow as tf
from tensorflow.contrib.factorization import KMeans

data = np.random.RandomState(0).randn(12, 3)
rows = tf.placeholder(tf.float32, [None, 3])
kmeans = KMeans(inputs=rows, num_clusters=3, distance_metric="cosine", use_mini_batch=True)
distances, clusters, scores, is_ready, start, train = kmeans.training_graph()
spread = tf.reduce_mean(scores)

sess = tf.Session()
sess.run(tf.global_variables_initializer())
print(sess.run(is_ready))
sess.run(start, {rows: data[:3]})
for _ in range(3):
    print(*sess.run([train, spread, clusters[0]], {rows: data})[1:])
print(sess.run(distances[0], {rows: data[:1]}), sess.run(is_ready))
