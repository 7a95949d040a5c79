import base64
import os
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from support import training_programs as programs
from tf2migrate.support.data.iterators import DatasetIterator
from tf2migrate.support.data.mnist import read_data_sets
from tf2migrate.support.data.vocabulary import VocabularyProcessor
from tf2migrate.support.libraries.hparams import HParams
from tf2migrate.support.libraries.messages import Summary
from tf2migrate.support.ops import distributions, resizing, small_ops
from tf2migrate.support.runtime.memory import keeps_state
from tf2migrate.support.training import schedules, summaries
from tf2migrate.support.training.scipy_optimizer import ScipyOptimizerInterface
from tf2migrate.support.variables.averages import ExponentialMovingAverage
from tf2migrate.support.variables.store import store
from whole_parts import render_support


@pytest.fixture(autouse=True)
def fresh_program():
    store.reset()
    yield
    tf.random.set_seed(None)


def traced(function, **options):
    return tf.function(function, autograph=False, **options)


@pytest.mark.parametrize("text", programs.EXPRESSIONS)
def test_expression_has_the_value_of_tf1(text):
    parts = vars(distributions) | vars(resizing) | vars(schedules) | vars(small_ops)
    tf.random.set_seed(1)
    value = traced(lambda: eval(text, parts | programs.operands()))()
    programs.assert_matches(value, programs.recorded("expressions")[text])


def test_where_picks_rows_when_ranks_are_unknown():
    signature = [tf.TensorSpec(None, tf.bool), tf.TensorSpec(None)]
    pick = traced(lambda rows, x: small_ops.where(rows, x, -x), input_signature=signature)
    np.testing.assert_array_equal(pick([True, False], np.ones([2, 2])), [[1, 1], [-1, -1]])


@pytest.mark.parametrize("wrap", [traced, lambda function: function])
@pytest.mark.parametrize(
    ("name", "indices", "value", "gradient"),
    [
        ("update", [2, 0, 2], [20, 1, 30], [0, 1, 3]),
        ("add", [2, 0, 2], [21, 1, 41], [3, 1, 3]),
        ("sub", [2, 0, 2], [-19, 1, -39], [-3, -1, -3]),
        ("nd_update", [[2], [0], [2]], [20, 1, 30], [0, 1, 3]),
    ],
)
def test_scatters_write_and_pass_gradients(wrap, name, indices, value, gradient):
    variable = tf.Variable(tf.ones([3, 1]))

    def scatter(updates):
        with tf.GradientTape() as tape:
            tape.watch(updates)
            new = getattr(small_ops, f"scatter_{name}_with_gradient")(variable, indices, updates)
            loss = new * [[1], [2], [3]]
        return new, tape.gradient(loss, updates)

    results = wrap(scatter)(tf.constant([[10.0], [20.0], [30.0]]))
    assert [part[:, 0].numpy().tolist() for part in (variable, *results)] == [
        value,
        value,
        gradient,
    ]


def test_moving_averages_follow_tf1_across_traces():
    weight, step = store.variable([1.0, 2.0], name="w"), store.variable(3, False, name="step")
    plain = ExponentialMovingAverage(0.9, step)
    restored = sorted(plain.variables_to_restore())
    plain.track()

    @keeps_state
    def update():
        doubled = weight * 2
        debiased = ExponentialMovingAverage(0.8, zero_debias=True, name="debiased")
        plain.apply([weight, doubled])
        debiased.apply([doubled])
        return [plain.average(weight), plain.average(doubled), debiased.average(doubled)]

    for _ in range(2):
        store.initialize()
        for _ in range(3):
            weight.assign_add([1.0, -1.0])
            step.assign_add(1)
            values = traced(lambda: update())()
        programs.assert_matches(values, programs.recorded("averages")["values"])
    assert [plain.average_name(weight), restored] == programs.recorded("averages")["names"]


def test_tensorboard_reads_the_tags_and_steps_of_tf1(tmp_path):
    kinds = ("scalar", "histogram", "image", "audio", "text")
    functions = {kind: getattr(summaries, kind + "_summary") for kind in kinds}

    @keeps_state
    def summarize():
        programs.summarize(functions, store.name_scope, tf.constant(programs.waves(2, 2)))
        merge = summaries.merge_all_summaries
        return [merge(), merge("test"), merge(scope="la")]

    assert summaries.merge_all_summaries() is None
    traced(lambda: summarize())()
    with summaries.FileWriter(tmp_path) as writer:
        for step, summary in enumerate(traced(lambda: summarize())()):
            writer.add_summary(summary.numpy(), np.int32(step * 10))
        writer.add_summary(Summary(value=[Summary.Value(tag="made", simple_value=2)]))
        (path,) = tmp_path.iterdir()
        events = list(LegacyEventFileLoader(str(path)).Load())
    assert programs.digest(events) == programs.recorded("summaries")
    assert programs.digest(summaries.summary_iterator(path)) == programs.recorded("summaries")
    summaries.FileWriter(tmp_path).close()
    assert len(list(tmp_path.iterdir())) == 2


def test_mnist_gives_the_batches_and_numpy_draws_of_tf1(tmp_path):
    programs.write_mnist(tmp_path)
    np.random.seed(7)  # TF1's reader passed the graph's seed on to numpy.
    programs.assert_matches(
        programs.read_mnist(read_data_sets, tmp_path), programs.recorded("mnist")
    )


def test_missing_mnist_files_are_fetched_or_named(tmp_path):
    options = {"validation_size": 1, "source_url": tmp_path.as_uri() + "/"}
    with pytest.raises(OSError, match="copy/train-images-idx3-ubyte.gz is missing"):
        read_data_sets(tmp_path / "copy", **options)
    programs.write_mnist(tmp_path)
    assert read_data_sets(tmp_path / "copy", **options).train.num_examples == 8


@pytest.mark.parametrize("minimum", [0, 1])
def test_vocabulary_has_the_ids_of_tf1_and_reads_its_files(minimum, tmp_path):
    recorded, path = programs.recorded("vocabulary")[minimum], tmp_path / "vocabulary"
    assert programs.use_vocabulary(VocabularyProcessor(7, minimum)) == recorded["results"]
    path.write_bytes(base64.b64decode(recorded["file"]))
    VocabularyProcessor.restore(path).save(path)
    assert programs.use_vocabulary(VocabularyProcessor.restore(path)) == recorded["results"]


def test_hparams_parse_as_in_tf1():
    assert programs.use_hparams(HParams) == programs.recorded("hparams")


def test_scipy_takes_the_steps_of_tf1():
    point, unused, losses = tf.Variable(programs.waves(2, dtype="float64")), tf.Variable(1.0), []

    @traced
    def evaluate():
        loss = tf.reduce_sum((point - [2, 3]) ** 4)
        return loss, tf.gradients(loss, [point, unused]), loss

    fit = ScipyOptimizerInterface([point, unused], options={"maxiter": 4})
    fit.minimize(evaluate, loss_callback=losses.append)
    programs.assert_matches([point, losses], programs.recorded("scipy"))


def drain(step):
    values = []
    with pytest.raises(tf.errors.OutOfRangeError):
        while True:
            values.append(step().numpy().tolist())
    return values


def test_an_iterator_restarts_on_data_fed_to_a_traced_function():
    iterator = DatasetIterator.from_structure({"x": tf.int32}, {"x": [None]})
    step = traced(lambda: iterator.get_next()["x"])

    def initialize(data, size, offset):
        dataset = tf.data.Dataset.from_tensor_slices(data).map(lambda x: {"x": x + offset})
        iterator.initialize(dataset.batch(tf.cast(size, tf.int64)).prefetch(1))

    with pytest.raises(tf.errors.FailedPreconditionError):
        step()
    signature = [tf.TensorSpec(shape, tf.int32) for shape in ([None], [], [])]
    initialize = traced(initialize, input_signature=signature)
    initialize([1, 2, 3], 2, 10)
    assert drain(step) == [[11, 12], [13]]
    initialize([4, 5], 1, 0)
    assert drain(step) == [[4], [5]]


def test_an_iterator_takes_its_structure_from_a_dataset():
    sparse = tf.data.Dataset.range(1, 3).map(lambda x: (tf.sparse.from_dense([x, 0]), x))
    iterator = DatasetIterator(sparse)
    assert drain(traced(lambda: tf.sparse.to_dense(iterator.get_next()[0]))) == [[1, 0], [2, 0]]
    with pytest.raises(ValueError, match="needs a dataset"):
        DatasetIterator().get_next()


APP = """
import sys
sys.modules["tensorboard"] = None
from tf2_support import FileWriter, flags, run_app, scalar_summary, tf_logging

flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="Steps.")
FLAGS = flags.FLAGS
print(FLAGS.steps, "steps" in FLAGS, FLAGS.__flags["steps"].default)
flags.DEFINE_boolean("late", False, "Defined after the first read.")
FLAGS.steps = 4

def main(argv):
    tf_logging.set_verbosity(tf_logging.INFO)
    for step in range(FLAGS.steps):
        tf_logging.log_every_n(tf_logging.INFO, "step %d", 3, step)
    tf_logging.debug("hidden")
    FileWriter("logs").add_summary(scalar_summary("loss", 1.0))
    print(FLAGS.late, argv[1:])
    return 7

run_app(argv=["app", "--late", "--unknown=1", "file"])
"""


def test_a_program_has_flags_logs_and_summaries_without_tensorboard(tmp_path):
    names = ["FileWriter", "flags", "run_app", "scalar_summary", "tf_logging"]
    (tmp_path / "tf2_support.py").write_text(render_support(names))
    (tmp_path / "app.py").write_text(APP)
    command = [sys.executable, "app.py", "--steps=2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "2 True 1\nTrue ['--unknown=1', 'file']\n", done.stderr
    assert done.returncode == 7
    logged = [text for text in ("step 0", "step 1", "step 3", "hidden") if text in done.stderr]
    assert logged == ["step 0", "step 3"]
    assert len(os.listdir(tmp_path / "logs")) == 1
