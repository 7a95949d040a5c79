"""One check lists every blocker of a program, and nothing that only follows from another."""

import textwrap

import pytest

from running import as_files, conversion_of

START = """\
import numpy as np
import tensorflow as tf
x = tf.placeholder(tf.float32, [1, 4, 4, 1])
sess = tf.Session()
"""
# Each line with "# blocks" gets one finding, and no other line gets any.
PROGRAMS = {
    "calls in a chain": """
        y = tf.contrib.image.dense_image_warp(x, 0.5)  # blocks
        y = tf.contrib.image.compose_transforms(y + 1, [1, 1])  # blocks
        y = tf.layers.dense(y, 2, unheard_of=True)  # blocks
        print(sess.run(y, {x: np.ones([1, 4, 4, 1])}))
    """,
    "uses of a refused object": """
        queue = tf.contrib.staging.StagingArea([tf.float32])  # blocks
        parts = {"queue": queue}
        put = parts["queue"].enqueue([x])
        put.run({x: np.ones([1, 4, 4, 1])})
        print(np.mean(queue.dequeue().eval()), sorted({queue.size(), x}))
    """,
    "a function that a refused call is given": """
        def model_fn(features, labels, mode):
            return tf.contrib.image.dense_image_warp(features["x"], 0.5)  # blocks
        tf.contrib.gan.estimator.GANEstimator(model_fn).train()  # blocks
    """,
    "one line that runs many times": """
        def layer(t):
            return tf.contrib.image.dense_image_warp(t, 0.5)  # blocks
        for _ in range(3):
            x = layer(x)
        sess.run(x)
    """,
    "what is no call": """
        w = tf.Variable(1.0)
        first = w.initial_value  # blocks
        w._trainable = False  # blocks
        mode = tf.contrib.tpu.InputPipelineConfig.SLICED  # blocks
        sess.run(w)
    """,
    "what is decided once all is known": """
        y = tf.contrib.image.dense_image_warp(x, 0.5)  # blocks
        w, decay = tf.Variable(1.0), tf.placeholder(tf.float32)
        train = tf.train.AdamOptimizer(0.1, beta1=decay * 2).minimize(w * w)  # blocks
        sess.run(train, {decay: 0.4})
    """,
    "around a construct that is simplified": """
        y = tf.contrib.image.dense_image_warp(x, 0.5)  # blocks
        with tf.train.MonitoredTrainingSession() as monitored:
            monitored.run(y)
            monitored.run(tf.contrib.image.compose_transforms(x, [1, 1]))  # blocks
    """,
    "an argument that a scope gives to many layers": """
        slim = tf.contrib.slim
        with slim.arg_scope([slim.conv2d], unheard_of="all"):  # blocks
            y = slim.conv2d(x, 2, 1)
            y = slim.conv2d(y, 2, 1)
        sess.run(y)
    """,
    "names in a graph from a file": """
        tf.train.import_meta_graph("model.meta")  # blocks
        print(sess.run(sess.graph.get_tensor_by_name("y:0"), {"x:0": 1.0}))
    """,
    "a subclass of an optimizer": """
        class Halving(tf.train.FtrlOptimizer):  # blocks
            def compute_gradients(self, loss):
                return [(g / 2, v) for g, v in super().compute_gradients(loss)]
        w, optimizer = tf.Variable(1.0), Halving(0.1)
        sess.run(optimizer.apply_gradients(optimizer.compute_gradients(w * w)))
    """,
    "only the branches in force": """
        FANCY = False
        if FANCY:
            x = tf.contrib.image.dense_image_warp(x, 0.5)  # may block
        sess.run(tf.contrib.image.compose_transforms(x, [1, 1]))  # blocks
    """,
    "names in code that nothing calls": """
        def unused():
            return tf.contrib.image.dense_image_warp(x, 0.5)  # may block
        sess.run(tf.contrib.image.compose_transforms(x, [1, 1]))  # blocks
    """,
}


def manual_findings(files, entries=("main.py",)):
    return [f for f in conversion_of(files, entries).findings if f.kind == "manual"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_blocker_is_listed_once(name):
    text = START + textwrap.dedent(PROGRAMS[name])
    marked = [
        (number, line.endswith("may block"))
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith(("# blocks", "# may block"))
    ]
    assert [(f.span.line, f.rule == "unreached-code") for f in manual_findings(text)] == marked


def test_a_branch_that_is_switched_off_and_not_converted_is_reported():
    text = START + textwrap.dedent("""
        SHARED = False
        w = tf.Variable(1.0)
        if SHARED:
            w._trainable = False
        sess.run(tf.global_variables_initializer())
        print(sess.run(w))
    """)
    (program,) = conversion_of(text, ["main.py"]).programs
    (finding,) = (f for f in program.findings if f.kind == "manual")
    assert (program.status, finding.span.line) == ("partial", 9)
    assert finding.message.endswith("A branch that leads here was not converted.")


def test_a_script_whose_run_is_out_of_sight_is_told_where():
    script = "import tensorflow as tf\nx = tf.placeholder(tf.float32)\nrun = lambda: sess.run(x)\n"
    (finding,) = manual_findings(script)
    assert finding.span.line == 3 and "leads from main.py to this run" in finding.message


def test_a_module_is_not_said_to_be_blocked_by_itself():
    files = as_files(
        {
            "main.py": """
                import tensorflow as tf
                import model
                print(tf.Session().run(model.double(tf.constant(1.0))))
            """,
            "model.py": """
                import tensorflow as tf
                def double(x):
                    return tf.log(x) * 2
                if __name__ == "__main__":
                    tf.Session().run(tf.contrib.image.dense_image_warp(tf.ones([2, 2]), 0.5))
            """,
        }
    )
    (note,) = (f for f in manual_findings(files) if f.rule == "shared-module")
    assert note.message.startswith("This file was converted as a module of main.py.")


@pytest.mark.parametrize(
    ("header", "name"), [("class Case(tf.test.TestCase):", "test_y"), ("class Commands:", "show")]
)
def test_disabled_code_that_a_framework_calls_makes_its_program_partial(header, name):
    net = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [])\ny = x + 1\n"
    start = "import tensorflow as tf\nimport net\n"
    other = f"{header}\n    def {name}(self):\n        with self.session() as sess:\n"
    files = {
        "net.py": net,
        "main.py": f"{start}print(tf.Session().run(net.y, {{net.x: 2}}))\n",
        "other.py": f"{start}{other}            sess.run(net.y, {{net.x: 1}})\n",
    }
    statuses = {program.entry: program.status for program in conversion_of(files).programs}
    assert statuses == {"main.py": "converted", "other.py": "partial"}
