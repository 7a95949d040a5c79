"""Code in a package finds its support file, however it is imported or started."""

import pytest

from commands import run
from running import Refused, assert_same_numbers, convert, output_of
from trees import write_tree

MODEL = """\
import tensorflow as tf
class Model:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, [])
        w = tf.get_variable("w", initializer=2.0)
        self.loss = tf.square(w * self.x)
        self.train = tf.train.RMSPropOptimizer(0.1).minimize(self.loss)
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())
    def fit(self, x):
        self.sess.run(self.train, {self.x: x})
        return self.sess.run(self.loss, {self.x: x})
"""
FIT = "print(Model().fit(3.0))\n"
AS_MODULE = "import runpy\nrunpy.run_module('kit.train', run_name='__main__')\n"
KIT = {"kit/__init__.py": "", "kit/model.py": MODEL}
TREES = {
    "relative": (KIT | {"kit/__init__.py": "from .model import Model\n"}, "kit"),
    "absolute": (KIT | {"kit/__init__.py": "from kit.model import Model\n"}, "kit"),
    "lone module": (KIT, "kit.model"),
    "nested": (
        {"kit/__init__.py": "", "kit/nets/__init__.py": "", "kit/nets/model.py": MODEL},
        "kit.nets.model",
    ),
    "with a script": (
        KIT
        | {
            "kit/api.py": "from .model import Model\n",
            "examples/demo.py": f"from kit.model import Model\n{FIT}",
        },
        "kit.api",
    ),
    "-m, relative": (KIT | {"kit/train.py": f"from .model import Model\n{FIT}"}, None),
    "-m, absolute": (KIT | {"kit/train.py": f"from kit.model import Model\n{FIT}"}, None),
    "-m, namespace": (
        {"kit/model.py": MODEL, "kit/train.py": f"from kit.model import Model\n{FIT}"},
        None,
    ),
}


@pytest.mark.parametrize(("tree", "module"), TREES.values(), ids=TREES)
def test_a_package_works_from_outside(tree, module):
    user = {"main.py": f"from {module} import Model\n{FIT}" if module else AS_MODULE}
    converted = convert(tree)
    assert_same_numbers(output_of(tree | user, tf1=True), output_of(converted | user))
    assert convert(converted) == converted


@pytest.mark.parametrize("folder", ["", "src/"])
def test_an_installed_package_works_without_the_scripts_it_was_converted_with(folder):
    demo = "import tensorflow as tf\nfrom kit.model import Model\nm = Model()\n"
    demo += "print(m.sess.run(m.loss, {m.x: 2.0}))\n"
    tree = {folder + path: text for path, text in KIT.items()}
    converted = convert(tree | {"setup.py": "", "examples/demo.py": demo})
    installed = {p.removeprefix(folder): t for p, t in converted.items() if "kit/" in p}
    user = {"main.py": f"from kit.model import Model\n{FIT}"}
    assert_same_numbers(output_of(KIT | user, tf1=True), output_of(installed | user))
    assert_same_numbers("16.0", output_of(installed | {"main.py": converted["examples/demo.py"]}))
    assert convert(converted) == converted


def test_a_script_that_extends_the_path_late_keeps_the_support_file():
    demo = "import sys\nimport tensorflow as tf\nsys.path.append('src')\n"
    demo += "from kit.model import Model\nm = Model()\nprint(m.sess.run(m.loss, {m.x: 2.0}))\n"
    tree = {f"src/{path}": text for path, text in KIT.items()}
    assert_same_numbers("16.0", output_of(convert(tree | {"setup.py": "", "main.py": demo})))


def test_a_module_with_relative_imports_is_verified(tmp_path):
    write_tree(tmp_path / "old", TREES["-m, relative"][0])
    done = run("tf2migrate migrate old --out new", tmp_path)
    assert "kit/train.py: equivalent" in done.stdout


def test_a_tree_that_is_the_package_itself():
    converted = convert({"__init__.py": "from .model import Model\n", "model.py": MODEL})
    user = {"main.py": f"from kit import Model\n{FIT}"}
    moved = {f"kit/{path}": text for path, text in converted.items()}
    assert_same_numbers(output_of(TREES["relative"][0] | user, tf1=True), output_of(moved | user))


@pytest.mark.parametrize("train", [MODEL + FIT, f"from model import Model\n{FIT}"])
def test_a_script_beside_a_stray_init_stays_a_script(train):
    tree = KIT | {"kit/train.py": train, "setup.py": ""}
    expected = output_of(tree, "kit/train.py", tf1=True)
    assert_same_numbers(expected, output_of(convert(tree), "kit/train.py"))


def test_one_program_does_not_get_two_variable_stores():
    script = "import tensorflow as tf\nimport kit\nw = tf.get_variable('v', initializer=1.0)\n"
    script += "sess = tf.Session()\nsess.run(w.initializer)\nprint(sess.run(w))\n"
    with pytest.raises(Refused, match="kit/model.py:2: .*a package's own"):
        convert(convert(TREES["relative"][0]) | {"main.py": script}, ["main.py"])


def test_an_argument_that_switches_a_part_off_can_be_changed_afterwards():
    program = """\
import tensorflow as tf
class Model:
    def __init__(self, extra):
        self.extra = extra
    def fit(self, sess):
        x = tf.placeholder(tf.float32, [])
        w = tf.Variable(2.0)
        hidden = tf.tanh(w * x)
        scaled = hidden * w
        loss = tf.square(scaled)
        if self.extra:
            other = tf.abs(w) * hidden
            penalty = tf.square(other)
        optimizer = tf.train.GradientDescentOptimizer(0.01)
        if self.extra:
            pulls = optimizer.compute_gradients(penalty, [w])
        pairs = []
        for slope, variable in optimizer.compute_gradients(loss, [w]):
            if self.extra:
                slope -= 0.5 * pulls[0][0]
            pairs.append((slope, variable))
        train = optimizer.apply_gradients(pairs)
        sess.run(tf.global_variables_initializer())
        if self.extra:
            print(sess.run([train, loss, penalty], {x: 3.0})[2])
        else:
            print(sess.run([train, loss], {x: 3.0})[1])
        print(sess.run(w))
Model(extra=True).fit(tf.Session())
"""
    converted = convert(program)
    for value in ("extra=True", "extra=False"):
        changed = {path: text.replace("extra=True", value) for path, text in converted.items()}
        expected = output_of(program.replace("extra=True", value), tf1=True)
        assert_same_numbers(expected, output_of(changed))


@pytest.mark.parametrize("options", ["", "scaled=True"])
def test_options_that_a_library_hands_on_are_converted(options):
    library = """\
import tensorflow as tf
class Core:
    def __init__(self, scaled=False):
        self.x = tf.placeholder(tf.float32, [])
        self.y = self.x * tf.Variable(2.0)
        if scaled:
            self.y = self.y * tf.square(self.x) * tf.Variable(5.0)
class Model:
    def __init__(self, **options):
        self.core = Core(**options)
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())
    def fit(self, x):
        return self.sess.run(self.core.y, {self.core.x: x})
"""
    tree = {"kit/__init__.py": library}
    user = {"main.py": f"from kit import Model\nprint(Model({options}).fit(3.0))\n"}
    assert_same_numbers(output_of(tree | user, tf1=True), output_of(convert(tree) | user))


def test_a_package_that_setup_py_installs_from_a_folder_is_followed():
    model = "import tensorflow as base\ntf = base.compat.v1\ntf.disable_v2_behavior()\n"
    model += "x = tf.placeholder(tf.float32)\nprint(tf.Session().run(x * 2, {x: 1.5}))\n"
    files = {"main.py": "import pkg.model\n", "lib/pkg/__init__.py": "", "lib/pkg/model.py": model}
    converted = convert(files, ["main.py"])
    converted["main.py"] = "import sys; sys.path.append('lib')\n" + converted["main.py"]
    assert_same_numbers("3.0", output_of(converted))
