"""Variants with no sound rewrite are refused at the line marked `# here`, with advice."""

import textwrap

import pytest

from running import Refused, conversion_of, convert

START = "import tensorflow as tf\nsess = tf.Session()\n"
CASES = {
    "no one graph to inspect": """
        nodes = sess.graph.as_graph_def().node  # here
        print(len(nodes), sess.run(tf.ones([1])))
    """,
    "`_linear` of the base class": """
        class Cell(tf.nn.rnn_cell.GRUCell):
            def __init__(self):
                super().__init__(2)  # here
            def call(self, x, state):
                return self._linear(x), state
        sess.run(Cell()(tf.ones([1, 1]), tf.ones([1, 2])))
    """,
    "arg_scope for `model_variable`": """
        slim = tf.contrib.slim
        with slim.arg_scope([slim.model_variable], regularizer=slim.l2_regularizer(0.1)):
            sess.run(slim.layer_norm(tf.ones([1, 2])))  # here
    """,
    "no device function": """
        slim = tf.contrib.slim
        with slim.arg_scope([slim.model_variable], device=lambda op: "/cpu:0"):  # here
            sess.run(slim.layer_norm(tf.ones([1, 2])))
    """,
    "The argument renorm of": """
        norm = tf.layers.BatchNormalization(renorm=True)  # here
    """,
    "member of a layer has no rewrite": """
        norm = tf.layers.BatchNormalization()
        sess.run([norm(tf.ones([1, 1]), training=True), norm.updates])  # here
    """,
    "updates resource variables": """
        class Signs(tf.train.Optimizer):  # here
            def _apply_dense(self, grad, var):
                return var.assign_sub(tf.sign(grad))
        w = tf.get_variable("w", initializer=1.0, use_resource=True)
        train = Signs(False, "Signs").minimize(w * w)
        sess.run(train)
    """,
    "Several sessions use this queue": """
        queue = tf.FIFOQueue(3, tf.float32)
        sess.run(queue.enqueue(1.0))
        tf.Session().run(queue.size() + tf.to_int32(queue.dequeue()))  # here
    """,
    "takes from an empty queue": """
        queue = tf.FIFOQueue(3, tf.float32)
        sess.run([queue.dequeue(), queue.enqueue(1.0)])  # here
    """,
    "only the end of the session freed": """
        import threading
        add = tf.FIFOQueue(3, tf.float32).enqueue(1.0)
        thread = threading.Thread(target=lambda: [sess.run(add) for _ in range(9)])
        thread.start()
        sess.close()
        thread.join()  # here
    """,
    "starts the threads that fill this queue": """
        queue = tf.FIFOQueue(3, tf.float32)
        add = queue.enqueue(1.0)
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [add]))  # here
        sess.run(queue.dequeue())
    """,
    "divergence has no rewrite": """
        ds = tf.distributions
        sess.run(ds.kl_divergence(ds.Gamma(1.0, 1.0), ds.Exponential(1.0)))  # here
    """,
    "an initializer that is made after it": """
        w = tf.get_variable("w", [1])
        start = tf.global_variables_initializer()
        tf.train.init_from_checkpoint("old", {"w": w})  # here
        sess.run(start)
    """,
    "always have a value": """
        w = tf.Variable(1.0)
        if not sess.run(tf.is_variable_initialized(w)):  # here
            tf.train.Saver().restore(sess, "old")
    """,
    "only for the default graph": """
        with tf.Graph().name_scope("other"):  # here
            sess.run(tf.ones([1]))
    """,
    "reads a variable": """
        w = tf.Variable(1)
        rows = tf.data.Dataset.range(3).map(lambda x: x * w)  # here
        sess.run(rows.make_initializable_iterator().get_next())
    """,
    "This `build` keeps tensors": """
        class Noisy(tf.contrib.rnn.LayerRNNCell):
            def build(self, shape):
                self.mask = tf.random_uniform([1])  # here
            def call(self, x, state):
                return x * self.mask, state
        sess.run(Noisy()(tf.ones([1, 1]), tf.ones([1, 1])))
    """,
    "fails on TF 1.15 too": """
        cell = tf.nn.rnn_cell.GRUCell(2, state_is_tuple=False)  # here
        sess.run(cell(tf.ones([1, 1]), tf.ones([1, 2])))
    """,
    "constraint uses a placeholder": """
        x = tf.placeholder(tf.float32, [1, 1])
        y = tf.layers.dense(x, 1, kernel_constraint=lambda w: w * x)  # here
    """,
    "Keras shares this session": """
        tf.keras.backend.set_session(sess)  # here
        model = tf.keras.applications.VGG16()
        sess.run(tf.ones([1]))
    """,
    "has no `losses`": """
        class Plain(tf.keras.layers.Layer):
            def call(self, x):
                return x
        layer = Plain()
        sess.run(layer(tf.ones([1])))
        print(layer.losses)  # here
    """,
    "has no `save_weights`": """
        class Plain(tf.keras.Model):
            def call(self, x):
                return x
        Plain().save_weights("saved")  # here
    """,
    "Keras passed `training` on": """
        class Noisy(tf.keras.Model):
            def call(self, x, training=False):
                return tf.keras.layers.Dropout(0.5)(x)  # here
        sess.run(Noisy()(tf.ones([1]), True))
    """,
    "Only a getter that gives another variable": """
        with tf.variable_scope("a", custom_getter=lambda get, name, **kw: 2 * get(name)):  # here
            sess.run(tf.get_variable("w", [1]))
    """,
    "Several sessions": """
        x = tf.data.Dataset.range(3).make_one_shot_iterator().get_next()
        sess.run(x)
        tf.Session().run(x)  # here
    """,
    "filled from a placeholder": """
        words = tf.placeholder(tf.string, [None])
        table = tf.contrib.lookup.index_table_from_tensor(words)  # here
    """,
    "may build an op whose gradient": """
        x = tf.placeholder(tf.float32, [None, 1])
        with sess.graph.gradient_override_map({"Relu": "Guided"}):
            y = tf.layers.dense(x, 1)  # here
    """,
    "without constraints": """
        w = tf.Variable(1.0)
        fit = tf.contrib.opt.ScipyOptimizerInterface(w * w, inequalities=[w])  # here
    """,
    "finds a tensor by its name": """
        sess.run(sess.graph.get_tensor_by_name("Relu_3:0"))  # here
    """,
    "trains on a cluster": """
        monitored = tf.train.MonitoredTrainingSession(master="worker")  # here
    """,
    "draw input or change state": """
        x = tf.data.Dataset.range(3).make_one_shot_iterator().get_next()
        w = tf.Variable(1.0)
        with tf.train.MonitoredTrainingSession(hooks=[tf.train.NanTensorHook(x)]) as monitored:
            monitored.run(w)  # here
    """,
}
WITHOUT_SESSION = {
    "tensors that its callers build": """
        def fit(sess, x, loss, data):
            w = tf.Variable(tf.truncated_normal([2]))
            return sess.run(loss * w, {x: data})  # here
    """,
    "a placeholder that a caller must pass in": """
        def fit(sess, x, data):
            w = tf.get_variable("w", [2])
            return sess.run(x * w, {x: data})  # here
    """,
    "Supervisor.ready_op, which has no rewrite": """
        supervisor = tf.train.Supervisor()
        with supervisor.managed_session() as sess:
            sess.run({"ready": supervisor.ready_op})  # here
    """,
    "did not run in it": """
        def model_fn(features, mode):
            w = tf.Variable(1.0)
            train_op = tf.assign_add(w, 1.0)  # here
            return tf.estimator.EstimatorSpec(mode, loss=w * w, train_op=train_op)
        tf.estimator.Estimator(model_fn).evaluate(lambda: tf.data.Dataset.range(3))
    """,
    "Make it return a `tf.data.Dataset`": """
        def model_fn(features, mode):
            return tf.estimator.EstimatorSpec(mode, predictions=features)
        tf.estimator.Estimator(model_fn).predict(lambda: tf.random_normal([2]))  # here
    """,
    "Build the same model from Keras layers": """
        model = tf.estimator.DNNClassifier([4], [])  # here
    """,
    "do not go to a `K.function`": """
        model = tf.keras.Sequential()
        print(tf.keras.backend.gradients(model.output, model.input))  # here
    """,
    "Keras 3 has no graph": """
        from keras import backend as K
        probe = K.function([], [])  # here
    """,
}
PROGRAMS = {reason: START + textwrap.dedent(text) for reason, text in CASES.items()} | {
    reason: "import tensorflow as tf\n" + textwrap.dedent(text)
    for reason, text in WITHOUT_SESSION.items()
}


@pytest.mark.parametrize("reason", PROGRAMS)
def test_refused_with_line_and_reason(reason):
    text = PROGRAMS[reason]
    with pytest.raises(Refused) as refusal:
        convert(text, ["main.py"])
    line = text[: text.index("# here")].count("\n") + 1
    assert [f.span.line for f in refusal.value.findings if reason in f.message] == [line]


@pytest.mark.parametrize(
    "line",
    [
        "tf.train.write_graph(sess.graph_def, 'out', 'graph.pb')",
        "tf.train.Saver().export_meta_graph('graph.meta')",
    ],
)
def test_a_file_that_is_no_longer_written_is_reported(line):
    conversion = conversion_of(f"{START}w = tf.Variable(1.0)\n{line}\nsess.run(w)\n", ["main.py"])
    assert conversion.changes
    assert [f.span.line for f in conversion.findings if f.kind == "manual"] == [4]


def test_a_gradient_that_saw_an_assign_is_reported():
    text = START + textwrap.dedent("""\
        w, u = tf.Variable(2.0), tf.Variable(1.0, trainable=False)
        product = u * w
        with tf.control_dependencies([u.assign(product)]):
            loss = product * product
        sess.run(tf.train.GradientDescentOptimizer(0.1).minimize(loss))
    """)
    assert [f.span.line for f in conversion_of(text).findings if f.kind == "manual"] == [4]
