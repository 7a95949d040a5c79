import json

import tensorflow as tf

IDS = [[0, 1], [4, 2]]


def load(folder, input_map=None):
    saver = tf.train.import_meta_graph(folder + "/first.meta", input_map=input_map)
    tf.get_default_session().run(tf.global_variables_initializer())
    saver.restore(tf.get_default_session(), folder + "/first")
    return saver


graph = tf.Graph()
with graph.as_default():
    sess = tf.Session(config=tf.ConfigProto(allow_soft_placement=True))
    with sess.as_default():
        saver = load("models")
        ids = graph.get_operation_by_name("ids").outputs[0]
        score = tf.get_collection("result")[0]
        print(score.eval({ids: IDS}).ravel(), int(ids.get_shape()[1]), score.op.name)
        names = json.loads(tf.get_collection("inputs")[0].decode())

for _ in range(2):
    print(sess.run("halves:1", {names["ids"]: IDS, "training:0": True}).ravel())
found = sess.run({"calls": "calls:0", "both": [score, "rows:0"]}, {"rows:0": [[[1, 2, 3]] * 2]})
print(found["calls"], found["both"][0], found["both"][1].sum())

other = tf.Session(graph=graph)
saver.restore(other, "models/second")
print(other.run(score, {ids: IDS}).ravel(), sess.run(score, {ids: IDS}).ravel())
try:
    sess.run(score, {ids: [1, 2]})
except ValueError:
    print("wrong shape")
sess.close()
