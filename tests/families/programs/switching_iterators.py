import numpy as np
import tensorflow as tf

words = tf.contrib.lookup.index_table_from_tensor(["a", "b", "c"], num_oov_buckets=2)
prices = tf.contrib.lookup.HashTable(
    tf.contrib.lookup.KeyValueTensorInitializer(["a", "b"], [1.5, 2.5]), -1.0
)
train = tf.data.Dataset.from_tensor_slices(["a", "zz", "c", "b"])
train = train.map(lambda word: (words.lookup(word), prices.lookup(word))).batch(2)
test = tf.data.Dataset.from_generator(
    lambda: [([7], [0.5]), ([8], [0.25])], (tf.int64, tf.float32), ([None], [None])
)

iterator = tf.data.Iterator.from_structure(train.output_types, train.output_shapes)
ids, cost = iterator.get_next()
total = tf.reduce_sum(tf.to_float(ids) * cost)
use_train, use_test = iterator.make_initializer(train), iterator.make_initializer(test)

handle = tf.placeholder(tf.string, [])
chosen = tf.data.Iterator.from_string_handle(handle, tf.int64, [])
doubled = 2 * chosen.get_next()
low = tf.data.Dataset.range(5).make_one_shot_iterator()
high = tf.data.Dataset.range(100, 110).make_initializable_iterator()

sess = tf.Session()
sess.run(tf.tables_initializer())
for _ in range(2):
    sess.run(use_train)
    print(sess.run(total), sess.run(ids))
    sess.run(use_test)
    print(sess.run(total, {ids: np.array([3]), cost: [2.0]}), sess.run(total))

low_handle, high_handle = sess.run(low.string_handle()), sess.run(high.string_handle())
for _ in range(2):
    sess.run(high.initializer)
    print(sess.run(doubled, {handle: low_handle}), sess.run(doubled, {handle: high_handle}))
