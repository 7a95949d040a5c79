import tensorflow as tf


def read(path):
    with tf.gfile.FastGFile(path, "rb") as file:
        graph_def = tf.GraphDef()
        graph_def.ParseFromString(file.read())
    return graph_def


class Detector:
    OUTPUT = "net/sign/Merge:0"

    def __init__(self):
        graph = tf.Graph()
        with graph.as_default():
            tf.import_graph_def(read("models/frozen.pb"), name="net")
        print([op.name for op in graph.get_operations() if op.type == "Placeholder"])
        self.sess = tf.Session(graph=graph)

    def detect(self, rows):
        return self.sess.run(
            self.OUTPUT, feed_dict={self.sess.graph.get_tensor_by_name("net/x:0"): rows}
        )


detector = Detector()
print(detector.detect([[1, 2], [3, 4]]), detector.detect([[-1, -2]]))

graph = tf.Graph()
with graph.as_default():
    wanted = ["x:0", "sign/Merge:0"]
    once = tf.import_graph_def(read("models/frozen.pb"), return_elements=wanted)
    twice = tf.import_graph_def(read("models/frozen.pb"), None, wanted)
with tf.Session(graph=graph) as sess:
    print(twice[0].name, sess.run(twice[1], {twice[0]: [[0, 1]]}), once[0].name)
