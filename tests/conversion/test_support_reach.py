"""The support file keeps what a program reaches in ways that its own text does not spell out."""

import pytest

from running import assert_converts, assert_same_numbers, convert, output_of

HEAD = """\
import tensorflow as tf
w = tf.Variable(3.0)
"""
TAIL = """
sess = tf.Session()
sess.run(tf.global_variables_initializer())
print(sess.run(w * 2.0))
"""
INSTALLED = {
    "housenet.py": """\
def show(thing):
    thing = thing[0] if isinstance(thing, list) else getattr(thing, "cell", thing)
    print(thing.output_size)
"""
}


@pytest.mark.parametrize(
    "use",
    [
        "housenet.show(cell)",
        "housenet.show(thing=[cell])",
        "class Model: pass\nmodel = Model()\nmodel.cell = cell\nhousenet.show(model)",
        "print('{0.output_size}'.format(cell))",
        "print(eval('1 + cell.output_size'))",
    ],
)
def test_a_method_that_only_a_library_or_a_string_names(use):
    program = f"import housenet\n{HEAD}cell = tf.nn.rnn_cell.GRUCell(5)\n{use}{TAIL}"
    expected = output_of(INSTALLED | {"main.py": program}, tf1=True)
    assert_same_numbers(expected, output_of(INSTALLED | convert(program)))


def test_a_library_is_given_a_saver_with_all_its_methods():
    installed = {"housenet.py": "def show(saver):\n    print(len(saver.last_checkpoints))\n"}
    made = f"import housenet\n{HEAD}saver = tf.train.Saver()\n"
    assert "last_checkpoints" not in convert(made + "print(saver)" + TAIL)["tf2_support.py"]
    converted = convert(made + "housenet.show(saver)" + TAIL)
    assert_same_numbers("0 6.0", output_of(installed | converted))


@pytest.mark.parametrize("folder", ["", "parts/"])
def test_the_objects_of_a_library_serve_callers_outside_the_project(folder):
    library = (
        f"{HEAD.splitlines()[0]}\ndef make():\n    return tf.train.Saver([tf.Variable(2.0)])\n"
    )
    files = {f"{folder}savers.py": library} | ({f"{folder}__init__.py": ""} if folder else {})
    caller = f"""
        from {folder.replace("/", ".")}savers import make
        saver = make()
        saver.restore(saver.save("./model", global_step=7))
        print(len(saver.last_checkpoints))
    """
    assert_same_numbers("1", output_of(convert(files) | {"main.py": caller}))


def test_a_pickled_vocabulary_serves_a_program_without_tensorflow():
    program = f"""{HEAD}
words = tf.contrib.learn.preprocessing.VocabularyProcessor(2)
words.fit(["a b"])
words.save("words.pickle")
{TAIL}"""
    reader = """
        import pickle, runpy
        runpy.run_path("main.py")
        with open("words.pickle", "rb") as file:
            print(*pickle.load(file).reverse([[2, 1]]))
    """
    assert output_of(convert(program) | {"read.py": reader}, "read.py").split() == ["6.0", "b", "a"]


@pytest.mark.parametrize(
    "layer",
    [
        "tf.layers.dense(x, 2, None, True, name)",
        "tf.layers.dense(x, 2, **{'kernel_initializer': name})",
        "tf.layers.Dense(2, kernel_initializer=name)(x)",
    ],
)
def test_an_initializer_whose_name_is_computed(layer):
    assert_converts(
        f"import os\n{HEAD}x, name = tf.ones([1, 3]), os.environ.get('START', 'ones')\n"
        f"y = {layer}{TAIL}print(sess.run(y))\n"
    )


@pytest.mark.parametrize(
    "steps",
    [
        "[tf.train.AdamOptimizer(0.5).minimize(w**4)]",
        "[tf.train.AdamOptimizer(rate).minimize(w**4) for rate in (0.5, 0.25)]",
        "[step(), step()]",
    ],
)
def test_slots_are_restored_for_one_optimizer_and_for_several(steps):
    assert_converts(f"""{HEAD}
def step():
    return tf.train.MomentumOptimizer(0.001, 0.9).minimize(w**4)
steps = {steps}
saver = tf.train.Saver(){TAIL}
for each in steps:
    sess.run(each)
path = saver.save(sess, "./model")
sess.run(steps[0])
saver.restore(sess, path)
for each in steps:
    sess.run(each)
print(sess.run(w))
""")
