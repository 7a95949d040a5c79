"""A TF1 program that writes small models, with branches, loops and both kinds of variable."""

import json
import os

import tensorflow as tf

os.mkdir("models")
tf.set_random_seed(1)
ids = tf.placeholder(tf.int32, [None, 2], name="ids")
training = tf.placeholder_with_default(False, [], name="training")
table = tf.get_variable("table", [5, 3], use_resource=True)
calls = tf.Variable(0.0, name="calls")
rows = tf.identity(tf.gather(table, ids), name="rows")
steps = tf.map_fn(lambda row: tf.tanh(tf.reduce_sum(row, 0) + table[0]), rows, back_prop=False)
shift = tf.cond(training, lambda: tf.assign_add(calls, 1.0), lambda: tf.identity(calls))
first, second = tf.split(tf.layers.dense(steps, 2) + shift, 2, axis=1, name="halves")
score = tf.add(first, second, name="score")
tf.add_to_collection("result", score)
tf.add_to_collection("inputs", json.dumps({"ids": ids.name}))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    saver = tf.train.Saver()
    saver.save(sess, "models/first", write_state=False)
    sess.run(calls.assign(10.0))
    saver.save(sess, "models/second", write_state=False, write_meta_graph=False)

with tf.Session(graph=tf.Graph()) as sess:
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    loop = tf.map_fn(lambda row: row * 2, tf.layers.dense(x, 3), back_prop=False)
    tf.cond(tf.reduce_sum(x) > 0, lambda: loop, lambda: -loop, name="sign")
    sess.run(tf.global_variables_initializer())
    frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["sign/Merge"])
    tf.train.write_graph(frozen, "models", "frozen.pb", as_text=False)

with tf.Session(graph=tf.Graph()) as sess:
    with open("words.txt", "w") as file:
        file.write("ash\nbeech\n")
    word = tf.placeholder(tf.string, [None], name="word")
    index = tf.contrib.lookup.index_table_from_file("words.txt", default_value=2).lookup(word)
    weight = tf.gather(tf.get_variable("weights", [3]), index, name="weight")
    sess.run(tf.global_variables_initializer())
    inputs, outputs = {"tree": word}, {"weight": weight}
    tf.saved_model.simple_save(sess, "models/served", inputs, outputs, tf.tables_initializer())
os.remove("words.txt")
