"""What both TensorFlows run for the tests of the training parts. Also valid on Python 3.7."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
import tensorflow as tf

RECORD = Path(__file__).with_name("training_tf1.json")

# `rate` is a function whose value drops tenfold halfway; `step` is the global step.
OPTIMIZERS = """
GradientDescentOptimizer(0.1)
MomentumOptimizer(0.05, 0.9)
MomentumOptimizer(0.05, 0.9, use_nesterov=True)
MomentumOptimizer(rate, 0.9)
AdamOptimizer(0.05)
AdamOptimizer(rate, 0.5, 0.9, 1e-3)
NadamOptimizer(0.05)
LazyAdamOptimizer(0.05)
RMSPropOptimizer(0.05)
RMSPropOptimizer(0.05, 0.8, 0.5, centered=True)
AdagradOptimizer(0.1, 1e-8)
AdadeltaOptimizer(1.0, epsilon=1e-3)
FtrlOptimizer(0.1, l1_regularization_strength=0.1, l2_regularization_strength=0.2)
FtrlOptimizer(0.1, -0.4, l2_shrinkage_regularization_strength=0.3)
ProximalGradientDescentOptimizer(0.1, 0.1, 0.2)
ProximalAdagradOptimizer(0.1, 0.2, 0.1, 0.2)
AdagradDAOptimizer(0.1, step, 0.2, 0.1, 0.2)
""".strip().splitlines()
GRADIENTS = ["dense", "sparse", "repeated", "small", "float64"]
# TF1's proximal optimizers took only float32.
TRAININGS = [
    (text, kind)
    for text in OPTIMIZERS
    for kind in GRADIENTS
    if kind != "float64" or "Proximal" not in text
]
STEPS = 6

# `steps` is a list of global steps, and `gradient` differentiates the sum of squares.
EXPRESSIONS = """
[exponential_decay(0.1, s, 4, 0.5) for s in steps]
[exponential_decay(0.1, s, 2.5, 0.5, staircase=True) for s in steps]
[natural_exp_decay(0.1, s, 4, 0.3) for s in steps]
[inverse_time_decay(0.1, s, 4, 0.5, True) for s in steps]
[polynomial_decay(0.1, s, 5, 0.01, 2.0) for s in steps]
[polynomial_decay(0.1, s, 4, cycle=True) for s in steps]
[piecewise_constant(s, [1, 4], [0.3, 0.2, 0.1]) for s in steps]
[cosine_decay(0.1, s, 8, 0.1) for s in steps]
[cosine_decay_restarts(0.1, s, 3, 2.0, 0.8, 0.1) for s in steps]
[cosine_decay_restarts(0.1, s, 3, 1.0) for s in steps]
[linear_cosine_decay(0.1, s, 8, 1.5, 0.1) for s in steps]
where([True, False, True], square, -square)
gradient(lambda x: where([True, False, True], x, 2 * x), square)
where(square > 0)
where(True, 1.0, 2.0)
[div([7, -7], 2), div(7.0, 2), div(square, 2)]
[xw_plus_b(square, square, square[0]), relu_layer(square, square, square[0])]
[smart_cond(p, lambda: square, lambda: -square) for p in (1, False, square[0, 1] > 0)]
sparse_to_dense([[0, 1], [1, 0]], [2, 2], 1.0, 0.5)
sparse_to_dense([2], [4], 1.0)
[batch_gather(square, [[2], [0], [1]]), batch_gather(square, [1])]
setdiff1d([1, 2, 3], [2])
[resize_images(image, [5, 2], method) for method in range(4)]
resize_images(image[0], [4, 5], tf.image.ResizeMethod.BILINEAR, True)
resize_images(image, [6, 6], preserve_aspect_ratio=True)
resize_images(tf.ones([2, 2, 1], tf.uint8), [2, 2])
gradient(lambda x: resize_images(x, [5, 5]), image)
[resize_bilinear(image, [2, 5], True), resize_nearest_neighbor(image, [2, 2])]
[resize_bicubic(image, [2, 5]), resize_area(image, [2, 2])]
statistics(Normal(square, 2.0), "log_prob prob cdf", [0.5, 1, 2], "entropy mean stddev variance")
statistics(Categorical(square), "log_prob prob", [2, 0, 1], "entropy mode")
statistics(Categorical(probs=[0.2, 0.8]), "log_prob prob", [[1], [0]], "entropy mode")
statistics(Bernoulli(square), "log_prob prob", [1, 0, 1], "entropy mean mode variance")
statistics(Bernoulli(probs=0.3), "log_prob", [1, 0], "entropy stddev")
kl_divergence(Normal(square, 2.0), Normal(1.0, tf.exp(square)))
kl_divergence(Categorical(square), Categorical(-square))
kl_divergence(Bernoulli(square), Bernoulli(probs=0.3))
[Normal(square, 2.0).sample(seed=3), Normal(1.0, square[1] + 2).sample(2, seed=4)]
[Categorical(square).sample([2, 2], seed=3), Categorical(square[0]).sample(seed=5)]
Bernoulli(square).sample(tf.size(tf.where(square > 0.9)), seed=3)
""".strip().splitlines()


def waves(*shape, dtype=np.float32):
    return np.sin(np.arange(np.prod(shape)) * 2.0).reshape(shape).astype(dtype)


def plain(value):
    """Nested lists of [dtype, shape, flat values], for JSON."""
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    array = np.asarray(value)
    digits = 15 if array.dtype == np.float64 else 7
    numbers = [float(f"{x:.{digits}g}") for x in array.ravel()]
    return {"dtype": array.dtype.name, "shape": list(array.shape), "values": numbers}


def assert_matches(value, recorded):
    if isinstance(recorded, list):
        assert len(value) == len(recorded)
        for index, part in enumerate(recorded):
            assert_matches(value[index], part)
        return
    value = plain(value)
    assert (value["dtype"], value["shape"]) == (recorded["dtype"], recorded["shape"])
    tolerance = 1e-11 if value["dtype"] == "float64" else 1e-5
    np.testing.assert_allclose(value["values"], recorded["values"], tolerance, tolerance / 5)


def recorded(section):
    return json.loads(RECORD.read_text())[section]


def operands():
    def statistics(distribution, of_value, value, others):
        results = [getattr(distribution, name)(value) for name in of_value.split()]
        return results + [getattr(distribution, name)() for name in others.split()]

    return {
        "tf": tf,
        "steps": [tf.constant(step, tf.int64) for step in (0, 1, 4, 5, 11)],
        "square": tf.constant(waves(3, 3)),
        "image": tf.constant(waves(1, 3, 4, 1)),
        "gradient": lambda function, x: tf.gradients(function(x) ** 2, x)[0],
        "statistics": statistics,
    }


def table_and_rate(kind, step):
    table = tf.Variable(waves(4, 2, dtype=np.float64 if kind == "float64" else np.float32))
    return table, lambda: tf.where(step < STEPS // 2, 0.1, 0.01)


def table_loss(kind, table, step):
    """A loss that reads other rows at each step, so that the untouched ones show."""
    if kind in ("sparse", "repeated"):
        ids = [0, 1] if kind == "sparse" else [0, 1, 0]
        table = tf.gather(table, (tf.constant(ids) + tf.cast(step, tf.int32)) % 3)
    return tf.square(table - 0.5) * (1e-5 if kind == "small" else 1)


# For each optimizer, its losses; for each loss, the variables it trains.
LAYOUTS = {
    "one": [["ab"]],
    "two losses": [["a", "ab"]],
    "disjoint": [["a"], ["b"]],
    "overlapping": [["ab"], ["b"]],
}


def layout_loss(variables, number):
    return tf.add_n([tf.reduce_sum((variable - number) ** 2) for variable in variables])


def write_mnist(folder):
    random = np.random.RandomState(0)
    for part, count in (("train", 9), ("t10k", 3)):
        for kind, shape in (("images-idx3", (count, 2, 2)), ("labels-idx1", (count,))):
            data = random.randint(0, 256 if len(shape) > 1 else 10, shape).astype(np.uint8)
            with gzip.open(os.path.join(folder, f"{part}-{kind}-ubyte.gz"), "wb") as file:
                file.write(bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes())
                file.write(data.tobytes())


def read_mnist(read_data_sets, folder):
    """Expects the seed that orders batches to be set."""
    data = read_data_sets(folder, one_hot=True, validation_size=2)
    results = [data.train.next_batch(size) for size in (3, 4, 5, 3)]
    results += [data.validation.images, data.train.epochs_completed, np.random.rand()]
    data = read_data_sets(folder, dtype=tf.uint8, reshape=False, validation_size=0, seed=5)
    results += [data.test.next_batch(2, shuffle=False), data.train.next_batch(2)]
    fake = read_data_sets("", fake_data=True, one_hot=True).train
    return [*results, fake.num_examples, [np.sum(x, 1) for x in fake.next_batch(2, True)]]


def summarize(summary, name_scope, x):
    summary["scalar"]("loss", tf.reduce_sum(x))
    summary["scalar"]("loss", tf.reduce_max(x))
    with name_scope("layer"):
        summary["histogram"]("W:0", x)
        summary["scalar"]("mean value", tf.reduce_mean(x), family="stats")
    summary["image"]("input", tf.reshape(x, [2, 2, 1, 1]), 2)
    summary["audio"]("sound", x, 8000, 1)
    summary["text"]("note", tf.constant("hello"))
    summary["scalar"]("elsewhere", x[0, 0], ["test"])


def digest(events):
    def content(value):
        kind = value.WhichOneof("value")
        sizes = [value.histo.num, value.image.height, value.audio.length_frames]
        plugin = value.metadata.plugin_data.plugin_name
        return [value.tag, kind, round(value.simple_value, 5), sizes, plugin]

    return [[event.step, *content(value)] for event in events for value in event.summary.value]


def use_vocabulary(processor):
    documents = ["the cat's HTTPServer saw the dog", "A dog, the CamelCase cat-flap. dog cat's"]
    ids = [row.tolist() for row in processor.fit_transform(documents)]
    unseen = [row.tolist() for row in processor.transform(["the bird"])]
    return [ids, unseen, list(processor.reverse(ids)), len(processor.vocabulary_)]


def use_hparams(hparams_class):
    settings = hparams_class(rate=0.1, sizes=[1, 2], name="a", train=True, depth=2)
    settings.parse("rate=1,sizes=[3, 4],name=b c, train=false").parse_json('{"depth": 5}')
    settings.add_hparam("extra", None)
    refused = []
    for text in ("depth=1.5", "unknown=1", "depth", "rate=[1]", "sizes=7", "train=1"):
        try:
            settings.parse(text)
        except ValueError:
            refused.append(text)
    return [settings.to_json(sort_keys=True), str(settings), settings.get("none", 3), refused]
