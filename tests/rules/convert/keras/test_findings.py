"""Which Keras a program is taken for, and that no old name or argument passes in silence."""

import importlib
import textwrap

import pytest

from running import Refused, conversion_of, convert, output_of
from tf2migrate.findings import Kind
from tf2migrate_rules.convert.keras import table

GATES = "from keras.layers import LSTM\nlayer = LSTM(2, input_shape=(3, 1))\n"
OF_TF = GATES.replace("keras", "tensorflow.keras")
GUIDE = "from keras import layers, models\n"
OLD = "from keras.utils import np_utils\n"


@pytest.mark.parametrize(
    "program, requirements, is_hard",
    [
        (GATES, "keras==2.2.4", True),
        (GATES, "keras<2.3", True),
        (GATES, "keras==2.3.1", False),
        (GATES, "keras>=3", False),
        (OF_TF, "tensorflow-gpu==1.14.0", True),
        (OF_TF, "tensorflow==2.4.1", False),
        (OF_TF, "", False),
        (OLD + GATES, "", True),
        (OLD + GATES, "keras>=3", True),
        (OLD + GATES + "print(history['val_accuracy'])\n", "keras==2.2.4", False),
        ("from __future__ import print_function\n" + GATES, "", True),
        (GATES + "print 'made'\n", "", True),
    ],
)
def test_the_source_and_then_the_requirements_decide(program, requirements, is_hard):
    converted = convert({"main.py": program, "requirements.txt": requirements})
    assert ("hard_sigmoid" in converted["main.py"]) is is_hard


def test_a_guess_is_said():
    assert any("Keras 2.2" in each.message for each in conversion_of(OLD + GATES).findings)


@pytest.mark.parametrize(
    "program",
    [
        "import keras\nkeras.layers.LSTM(2)(keras.Input((3, 1)))",
        "import keras\nx = keras.ops.sum(keras.layers.GRU(2, input_shape=(3, 1)).output)",
        "import keras\nkeras.Sequential().compile('rmsprop', 'mse', metrics=['accuracy'])",
        "from keras.models import Model\nfrom keras.layers import LSTM\nModel(x, LSTM(2)(x))",
        GUIDE + "models.Model(x, layers.Dense(2)(x)).compile('adam', 'binary_crossentropy')",
        GUIDE + "models.Model(x, layers.LSTM(2)(x), name=f'{x}').compile('adam', 'mse')",
        GUIDE + "layers.LSTM(2)(layers.Embedding(5, 2)(words))",
        "from keras import layers, ops as K\nlayers.LSTM(2, input_shape=(3, 1))",
        "import tensorflow as tf\nresolver = tf.distribute.cluster_resolver.TPUClusterResolver()\n"
        "strategy = tf.distribute.TPUStrategy(resolver)",
        GATES + "from keras.layers import InputLayer\nInputLayer(shape=(3, 1))",
        "import keras\nbenchmark(keras.layers.LSTM(2), input_shape=(3, 1))",
        "try:\n    from keras.engine import Layer\nexcept ImportError:\n    import keras",
        "import tensorflow as tf\nx = tf.keras.Input((1,))\nx = tf.ones(1)\nprint(tf.square(x))",
    ],
)
def test_code_for_keras_3_gets_no_finding(program):
    assert not conversion_of(program).findings


def test_a_stray_old_name_does_not_make_a_program_for_keras_3_old():
    text = "import keras\nx = keras.backend.shape(keras.ops.ones(1))\nkeras.optimizers.RMSprop()"
    assert [(f.span.line, f.rule) for f in conversion_of(text).findings] == [(2, "keras-names")]


def test_a_stray_old_name_leaves_the_branches_for_keras_2_alone():
    program = """
        import keras
        if keras.__version__ < "3":
            from keras.engine import Layer
            node, total = keras.engine.base_layer.Node, keras.backend.sum
        size = keras.backend.shape(keras.ops.ones(2))
        if hasattr(size, "numpy"):
            print(int(keras.backend.sum(size)))
    """
    converted = convert(program)
    assert "    from keras.engine import Layer\n" in converted["main.py"]
    assert "keras.engine.base_layer.Node, keras.backend.sum" in converted["main.py"]
    assert output_of(converted) == "2\n"


REFUSED = {
    "nothing shows which is meant": GATES[:-1] + "  # here",
    "with other numbers": """
        from keras.models import Model
        Model(given, redrawn).compile("adadelta", "mse")  # here
    """,
    "or the version that you used": """
        from keras.layers import *
        from keras.models import Model
        Model(x, Dense(2)(x), name=f"{x}").compile("adam", "binary_crossentropy")  # here
    """,
    "runs on Keras 2 and on Keras 3": """
        from keras import models, optimizers
        models.Model(given, redrawn).compile(optimizers.Adadelta(), "mse")  # here
    """,
    "swaps this function's rows and columns": """
        from keras.preprocessing.image import random_shift  # Keras 3 has it in tf.keras only.
        random_shift(image, 0.1, 0.0)  # here
    """,
    "Give this method another name": """
        from keras.engine import Model
        class Net(Model):
            def compile(self):  # here
                pass
    """,
    "not on its base class": """
        from keras.engine import Model
        class Net(Model):
            def prepare(self):
                Model.compile(self, "adadelta", "mse")  # here
    """,
    "scikeras": "from keras.wrappers import scikit_learn as sk\nsk.KerasClassifier(f)  # here",
    "no argument `weights`": OLD + "import keras\nkeras.layers.Dense(1, weights=saved)  # here",
    "no `add_update`": """
        from keras.engine import Layer
        class Counter(Layer):
            def call(self, x):
                self.add_update([])  # here
    """,
    "no global learning phase": """
        from keras import backend as K
        K.set_learning_phase(1)  # here
        model.predict(x)
    """,
    "does not let `layers` be changed": """
        from keras.engine import Model
        model = Model(a, b)
        model.layers.pop()  # here
    """,
    "no `validation_data`": """
        from keras.callbacks import Callback
        from keras.utils import np_utils
        class Report(Callback):
            def on_epoch_end(self, epoch, logs):
                print(self.validation_data)  # here
    """,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refused_with_line_and_reason(reason):
    text = textwrap.dedent(REFUSED[reason]).lstrip()
    with pytest.raises(Refused) as refusal:
        convert(text)
    line = text[: text.index("# here")].count("\n") + 1
    assert [f.span.line for f in refusal.value.findings if reason in f.message] == [line]


def test_an_argument_that_a_library_lost_is_reported():
    found = conversion_of(OLD + "import pandas\npandas.read_csv(path, date_parser=parse)").findings
    assert [f.span.line for f in found if f.kind is Kind.MANUAL] == [3]


def test_layout_and_comments_stay():
    before = OLD + textwrap.dedent("""
        from keras.layers import Conv2D
        layer = Conv2D(
            (4),  # filters, with a comma
            3, 3,
            border_mode="same",  # keep the size
        )
    """)
    after = convert(before)["main.py"]
    assert '(4),  # filters, with a comma\n    (3, 3),\n    padding="same",  # keep' in after


@pytest.mark.parametrize("root, release", [("keras", "2.3"), ("tensorflow.keras", "tf1")])
def test_every_old_name_is_there_today_or_is_reported(root, release):
    names = table.tables()["names"]
    names = [n for n in names if release in table.releases_of(n) and not table.is_module(n)]
    names = [name for name in names if name.count(".") <= 1 or name.startswith("utils.")]
    head = f"import {root}\n" + OLD.replace("keras", root)

    def program(chosen):
        return head + "".join(f"keep({root}.{name})\n" for name in chosen)

    kept, reported = names, True
    while reported:
        findings = conversion_of(program(kept)).findings
        reported = {kept[f.span.line - 3] for f in findings if f.kind is Kind.MANUAL}
        kept = [name for name in kept if name not in reported]
    assert len(kept) > 400
    converted, found = convert(program(kept)), []
    support = type(importlib)("tf2_support")
    exec(converted["tf2_support.py"].replace("@dataclasses.dataclass", ""), vars(support))
    text = converted["main.py"].replace("from tf2_support import", "_ =")
    exec(text, {**vars(support), "keep": found.append})
    assert len(found) == len(kept)
