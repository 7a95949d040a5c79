"""`--bridge`: what is bridged, that it prints TF1's numbers, and that it converts later."""

import pytest

from running import assert_same_numbers, bridged, convert, output_of
from tf2migrate import Status

# `eval` hides a tensor from the converter.
REFUSED = """
    import numpy as np
    import tensorflow as tf
    from shared import doubled

    x = tf.placeholder(tf.float32, [1])
    y = eval("doubled(x)")
    print("%.2f" % tf.Session().run(y, {x: np.ones(1, np.float)}))
"""
CONVERTIBLE = """
    import tensorflow as tf
    from shared import doubled

    x = tf.placeholder(tf.float32, [])
    print(tf.Session().run(doubled(x), {x: 3.0}))
"""
SHARED = "import tensorflow as tf\n\n\ndef doubled(x):\n    return tf.multiply(x, 2.0)\n"
NATIVE = "from shared import doubled\n\nprint(doubled(4.0).numpy())\n"


def statuses(programs):
    return {entry: (p.status.value, p.needs_person) for entry, p in programs.items()}


def test_native_and_bridged_programs_run_side_by_side():
    old = {"a.py": REFUSED, "b.py": CONVERTIBLE, "c.py": NATIVE, "shared.py": SHARED}
    files, programs = bridged(old, "refused")
    assert statuses(programs) == {
        "a.py": ("bridged", True),
        "b.py": ("converted", False),
        "c.py": ("converted", False),
    }
    assert [f.span.line for f in programs["a.py"].findings if f.kind == "manual"] == [6]
    printed = [output_of(files, entry) for entry in programs]
    assert printed == ["2.00\n", "6.0\n", "8.0\n"]
    assert bridged(files, "refused")[0] == files


def test_bridging_all_leaves_tf2_programs_and_needs_nobody():
    native = "import tensorflow as tf\n\nprint(tf.square(3.0).numpy())\n"
    files, programs = bridged({"a.py": REFUSED, "native.py": native, "shared.py": SHARED})
    assert statuses(programs) == {"a.py": ("bridged", False), "native.py": ("unchanged", False)}
    assert files["native.py"] == native
    assert bridged(files)[0] == files


def test_a_bridged_program_keeps_its_blockers_at_its_own_lines():
    files, _ = bridged({"a.py": REFUSED, "shared.py": SHARED})
    again, programs = bridged(files, "none")
    assert again == files
    assert statuses(programs) == {"a.py": ("bridged", True)}
    (blocker,) = (f for f in programs["a.py"].findings if f.kind == "manual")
    assert "eval(" in files["a.py"].splitlines()[blocker.span.line - 1]


OLD_LIBRARIES = """
    import os
    import tensorflow as tf  # The old one.
    import tensorflow.contrib.slim as slim
    from tensorflow.python.ops import (
        math_ops,
    )
    import numpy as np

    def batches(rows):
        return np.array(rows)

    w = tf.Variable([1.5])
    flat = slim.flatten(tf.ones([1, 2, 2]))
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    value, total = sess.run([w, math_ops.reduce_sum(flat)])
    sentences = []
    for size in xrange(1, 3):
        sentences.append([size] * size)
    print("%.2f %.2f" % (value, total), len(batches(sentences)), np.product([2, 3]), os.sep)
"""


def test_old_numpy_runs_and_converting_later_gives_what_the_original_would():
    files, _ = bridged(OLD_LIBRARIES)
    assert output_of(files) == "1.50 4.00 2 6 /\n"
    assert "# The old one." in files["main.py"]
    assert convert(files)["main.py"] == convert(OLD_LIBRARIES)["main.py"]
    assert output_of(convert(files)) == "1.50 4.00 2 6 /\n"


def test_a_row_of_a_column_still_fills_a_cell():
    program = """
        import numpy as np, tensorflow as tf
        rows, data = np.ones((2, 1)), {}
        data["x"] = np.zeros(shape=(2, 2))
        data["x"][1, 0] = rows[1]
        print(tf.Session().run(tf.reduce_sum(data["x"])))
    """
    assert output_of(bridged(program)[0]) == "1.0\n"


def test_python2_is_ported():
    program = """
        import cPickle, tensorflow as tf
        rows = 7
        print tf.Session().run(tf.log(1.0) + rows / 2)
    """
    assert output_of(bridged(program)[0]) == "3.0\n"


def test_plain_tf_stays_tf2s_beside_compat_v1():
    program = """
        import tensorflow as tf

        x = tf.compat.v1.placeholder(tf.float32, [None, 2])
        y = tf.compat.v1.layers.dense(x, 1, kernel_initializer=tf.ones_initializer())
        tf.random.set_seed(0)
        kept = tf.nn.dropout(tf.ones([1000]), 0.1)
        with tf.compat.v1.Session() as sess:
            sess.run(tf.compat.v1.global_variables_initializer())
            print(sess.run(y, {x: [[1, 2]]}), sess.run(kept).max())
    """
    assert_same_numbers("[[3.]] 1.11111", output_of(bridged(program)[0]))


@pytest.mark.parametrize("own", ["from . import ops", "from house import ops"])
def test_the_bridge_ships_with_a_package(own):
    files, _ = bridged(
        {
            "house/__init__.py": "",
            "house/ops.py": "import tensorflow as tf\nimport tensorflow.contrib.slim as slim\n",
            "house/model.py": f"""
                import tensorflow as tf
                {own}

                def size():
                    return tf.Session().run(tf.size(ops.slim.flatten(tf.ones([1, 2, 3]))))
            """,
        }
    )
    assert "house/tf1_bridge.py" in files
    assert output_of(files | {"main.py": "import house.model\nprint(house.model.size())"}) == "6\n"


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("tf.contrib.ffmpeg.decode_audio(1)", "bridge-gap"),
        ("audio = tf.contrib; audio.ffmpeg.decode_audio(1)", "bridge-gap"),
        ("held = [tf.contrib]; held[0].ffmpeg.decode_audio(1)", "bridge-gap"),
        ("getattr(tf.contrib, 'rnn').GridLSTMCell(1)", "bridge-gap"),
        ("from tensorflow.contrib.rnn import *; GridLSTMCell(1)", "bridge-gap"),
        ("import importlib; importlib.import_module('tensorflow.contrib.rnn')", "bridge-gap"),
        ("import tflearn", "bridge-gap"),
        ("import numpy; numpy.npv(0.1, [1])", "bridge-gap"),
        ("def unused(): tf.contrib.ffmpeg.decode_audio(1)", "unreached-code"),
        ("minus = tf.subtract if hasattr(tf, 'subtract') else tf.sub", "unreached-code"),
    ],
)
def test_what_the_bridge_lacks_is_a_finding(code, rule):
    _, programs = bridged(f"import tensorflow as tf\ntf.Session()\n{code}\n")
    program = programs["main.py"]
    assert {(f.rule, f.span.line) for f in program.findings if f.kind == "manual"} == {(rule, 3)}
    assert (program.status, program.needs_person) == (Status.BRIDGED, rule == "bridge-gap")


def test_a_later_run_adds_to_the_bridge_file():
    second = "import tensorflow as tf\nprint(tf.contrib.training.HParams(rate=0.5).rate)\n"
    files, _ = bridged({"a.py": REFUSED, "shared.py": SHARED, "b.py": second}, entries=["a.py"])
    files["tf1_bridge.py"] += "# Mine.\n"
    files, _ = bridged(files, entries=["b.py"])
    assert "# Mine." in files["tf1_bridge.py"]
    assert [output_of(files, entry) for entry in ("a.py", "b.py")] == ["2.00\n", "0.5\n"]


def test_a_file_that_cannot_be_read_is_refused():
    files, programs = bridged("import tensorflow as tf\nx = = tf.Session()\n")
    assert statuses(programs) == {"main.py": ("refused", True)}
    assert list(files) == ["main.py"]


def test_an_eager_program_is_not_put_into_graph_mode():
    program = """
        import tensorflow as tf
        optimizer = tf.keras.optimizers.Adam(lr=0.1)
        with tf.GradientTape():
            print(tf.square(2.0).numpy())
        tf.compat.v1.layers.dense
    """
    files, programs = bridged(program)
    assert statuses(programs) == {"main.py": ("refused", True)}
    assert list(files) == ["main.py"]


def test_keras_3_is_left_alone():
    _, programs = bridged("import keras\nprint(keras.ops.square(2.0))\n")
    assert statuses(programs) == {"main.py": ("unchanged", False)}


@pytest.mark.parametrize(
    "program",
    [
        """
        import tensorflow as tf
        tf.compat.v1.disable_v2_behavior()
        x = tf.compat.v1.placeholder(tf.float32, [2, 2])
        picked = tf.where(tf.compat.v1.placeholder(tf.bool), x, -x)
        """,
        """
        import keras, tensorflow as tf
        x = tf.placeholder(tf.float32, [2, 2])
        tf.keras.layers.Dense(1)(keras.layers.Dense(1)(x))
        """,
    ],
)
def test_what_could_mean_two_things_is_a_gap(program):
    findings = bridged(program)[1]["main.py"].findings
    assert [finding.rule for finding in findings if finding.kind == "manual"] == ["bridge-gap"]


def test_a_module_of_the_project_is_not_taken_for_an_alias_of_its_name():
    files = {
        "house/__init__.py": "",
        "house/layers.py": "import tensorflow.contrib.layers as nets\n",
        "house/nets.py": "import tensorflow as tf\n\ndef mlp(): return tf.Session()\n",
        "main.py": "import house.layers\nfrom house.nets import mlp\nmlp()\n",
    }
    assert statuses(bridged(files, entries=["main.py"])[1]) == {"main.py": ("bridged", False)}


@pytest.mark.parametrize(
    ("code", "is_gap"),
    [
        ("print(counts.mode())", True),
        ("def peak(given): return given.mode()\npeak(counts)", True),
        ("class Own:\n    def law(self): return [counts]\nOwn().law()[0].mode()", True),
        ("laws = []; laws.append(counts)\nfor law in laws: law.mode()", True),
        ("def run(options): print(options.mode, counts.sample())\nrun(tf.flags.FLAGS)", False),
        ("other = tf.distributions.Normal(counts.mean(), 1.0); other.mode()", False),
    ],
)
def test_a_lost_member_is_a_gap_only_on_what_may_be_of_its_class(code, is_gap):
    start = "import tensorflow as tf\ncounts = tf.contrib.distributions.Poisson(2.0)\n"
    assert bridged(start + code)[1]["main.py"].needs_person is is_gap


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("print(tf.data.Dataset.range(4).batch(2).output_shapes.as_list())", "[None]\n"),
        ("print(tf.zeros([3]).shape[0].value)", "3\n"),
        ("print(tf.compat.v1.data.Dataset.range(4).output_shapes)", None),
    ],
)
def test_a_member_that_only_tf1_has_is_enough_to_be_bridged(code, printed):
    files, programs = bridged(f"import tensorflow as tf\n{code}\n")
    assert programs["main.py"].status is (Status.BRIDGED if printed else Status.UNCHANGED)
    assert not printed or output_of(files) == printed


def test_a_generated_op_keeps_the_underscore_of_early_releases():
    files, programs = bridged("""
        import tensorflow as tf
        from tensorflow.python.ops import gen_nn_ops

        print(tf.Session().run(gen_nn_ops._relu_grad([2.0, 3.0], [-1.0, 1.0])))
    """)
    assert not programs["main.py"].needs_person
    assert output_of(files) == "[0. 3.]\n"


def test_a_private_module_has_the_modules_that_it_imported():
    files, programs = bridged("""
        import tensorflow as tf
        from tensorflow.python.keras import regularizers
        from tensorflow.python.ops.rnn import *
        from tensorflow.python.platform.gfile import *

        k = regularizers.K
        print(tf.Session().run(k.sum(array_ops.stack([2, 3]))), nest.is_sequence([]), Exists("."))
    """)
    assert not programs["main.py"].needs_person
    assert output_of(files) == "5 True True\n"


@pytest.mark.parametrize(
    ("use", "printed"),
    [
        ("from tensorflow.python.layers.normalization import BatchNorm; y = BatchNorm().axis", -1),
        ("y = tf.keras.initializers.he_normal().distribution", "truncated_normal"),
        (
            "y = tf.keras.preprocessing.image.apply_affine_transform(x, tx=1).ravel()",
            "[2. 3. 2. 3.]",
        ),
    ],
)
def test_a_name_of_keras_works_with_no_other_beside_it(use, printed):
    start = (
        "import numpy as np, tensorflow as tf\ntf.Session()\nx = np.arange(4.0).reshape(2, 2, 1)"
    )
    files, _ = bridged(f"{start}\n{use}\nprint(y)\n")
    assert "tf_keras.api" in files["tf1_bridge.py"]
    assert output_of(files) == f"{printed}\n"


@pytest.mark.parametrize(
    "start",
    [
        "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\nstack = tf.stack",
        "import tensorflow as tf\nfrom tensorflow.python.ops.array_ops import stack",
    ],
)
def test_other_ways_to_import_tensorflow(start):
    run = "x = tf.placeholder(tf.int32)\nprint(tf.Session().run(stack([x, x]), {x: 2}))"
    files, _ = bridged({"main.py": f"{start}\n{run}\n"})
    assert output_of(files) == "[2 2]\n"
