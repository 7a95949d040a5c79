"""Small models that run on both TF 1.15 (through record_layers.py) and the support parts.

Each gets `t`, whose attributes are the support names, and the fed tensors `x`.
This file must stay valid on Python 3.7.
"""

import numpy as np
import tensorflow as tf

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def wave(shape, phase):
    """Irregular values that are the same on every version of numpy."""
    index = np.arange(int(np.prod(shape)), dtype=np.float64)
    return np.sin(phase + 1.7 * index + 0.3 * index**2).reshape(shape).astype(np.float32)


FEEDS = {
    "rows": wave([4, 3], 1),
    "steps": wave([4, 5, 3], 2),
    "images": wave([4, 6, 5, 2], 3),
    "lengths": np.array([4, 1, 0, 3], np.int32),
    "classes": np.array([2, 0, 1, 1], np.int32),
    "weights": np.array([2.0, 0.0, 0.5, 0.0], np.float32),
    "yes": np.array(True),
    "no": np.array(False),
}


def value_for(index, name, shape):
    values = 0.6 * wave(shape, index)
    return np.abs(values) + 0.5 if "variance" in name else values


def digest(value):
    """The shape of an array and two sums that depend on every element and its place."""
    value = np.asarray(value, np.float64)
    sums = [float(np.sum(value * wave(value.shape, phase))) for phase in (0.5, 2.0)]
    return [list(value.shape)] + [float("%.7g" % total) for total in sums]  # noqa: UP031


def objective(outputs):
    """One number that depends on each element of each output differently."""
    flat = [tf.reshape(tf.cast(output, tf.float32), [-1]) for output in outputs]
    joined = tf.concat(flat, 0)
    return tf.reduce_sum(joined * tf.cos(tf.cast(tf.range(tf.size(joined)), tf.float32)))


@program
def names_and_sharing(t, x):
    made = [t.variable(1.0), t.variable([2.0], name="w"), t.variable(3.0, name="W")]
    for _ in range(2):
        with t.name_scope("block"), t.variable_scope("net", reuse=t.AUTO_REUSE) as net:
            made += [t.variable(0.5, False), t.get_variable("w", [2])]
        with t.variable_scope(None, "auto"), t.variable_scope(None, "auto"):
            made.append(t.get_variable("v", initializer=np.float32([1, 2])))
    with t.variable_scope("other"), t.variable_scope(net, reuse=True):
        made += [t.get_variable("w"), t.variable(4.0)]
    with t.variable_scope("loop"):
        for _ in range(2):
            made.append(t.dense(x.rows, 2, name="shared"))
            t.get_variable_scope().reuse_variables()
    with t.name_scope("taken") as taken:
        made.append(t.get_variable("taken", []))
    with t.name_scope("outer"), t.name_scope(taken):
        made.append(t.variable(5.0))
    t.get_variable("counter", [], tf.int32, trainable=False)
    t.variable(0.0, False, ["local_variables"], name="scratch")
    assert t.get_or_create_global_step() is t.get_global_step()
    return [made, t.trainable_variables("net"), t.global_variables("block.*/Var")]


@program
def numbered_layers(t, x):
    outputs = [t.dense(t.dense(x.rows, 3, "relu"), 2, use_bias=False), t.dense(x.steps, 2, tf.tanh)]
    outputs.append(t.dense(x.rows, 3, reuse=True))
    for reuse in (None, True):
        with t.variable_scope("tower", reuse=reuse):
            outputs.append(t.dense(t.dense(x.rows, 4), 2, trainable=False))
    layer, twin = t.Dense(2, tf.nn.elu, name="head"), t.Dense(2, name="head")
    with t.variable_scope("first_use"):
        outputs += [layer(x.rows), twin(x.rows)]
    return [outputs, layer.apply(x.steps), layer.kernel, layer.trainable_variables]


@program
def regularized(t, x):
    l2, both = t.l2_regularizer(0.3), t.l1_l2_regularizer(0.1, 0.2)
    with t.name_scope("dnn"):
        y = t.dense(x.rows, 3, kernel_regularizer=l2, bias_regularizer=t.l2_regularizer(0.0))
    early = t.get_regularization_losses()
    for reuse in (None, True):
        with t.variable_scope("s", None, None, t.constant_initializer(2), both, reuse=reuse):
            y = t.dense(y, 3, kernel_regularizer=l2) * t.get_variable("gain", [3])
    t.get_variable("fed", [2], regularizer=t.l1_regularizer(x.weights[0]))
    t.apply_regularization(l2, t.trainable_variables("s/"))
    t.mean_squared_error(x.rows, y)
    with t.name_scope("extra"):
        t.add_loss(tf.reduce_sum(y))
    sums = [t.get_total_loss(), t.get_regularization_loss("dnn"), t.get_regularization_loss("no")]
    return [early, t.get_regularization_losses(), t.get_losses("extra"), sums]


@program
def convolutions(t, x):
    volume = tf.reshape(x.images, [-1, 2, 3, 5, 2])
    layer = t.Conv2D(2, 2, kernel_regularizer=t.l2_regularizer(0.1))
    return [
        [layer(layer(x.images)), t.Conv1D(2, 3)(x.steps), t.get_regularization_losses()],
        t.conv2d(x.images, 3, 3, activation=tf.nn.relu),
        t.conv2d(x.images, 3, (2, 3), (2, 1), "same"),
        t.conv2d(x.images, 2, 2, dilation_rate=2, padding="SAME"),
        t.conv1d(x.steps, 2, 2, 2),
        t.conv1d(x.steps, 2, 3, padding="causal", dilation_rate=2),
        t.conv3d(volume, 2, 2),
        t.flatten(t.conv2d_transpose(x.images, 3, 3, 2)),
        t.conv2d_transpose(x.images, 1, (1, 4), (2, 3), "same"),
        t.separable_conv2d(x.images, 3, 2, 2, depth_multiplier=2),
        t.max_pooling(x.images, 2, 2),
        t.average_pooling(x.images, 3, (2, 1), "same"),
    ]


@program
def batch_norms(t, x):
    outputs = []
    for inputs in (x.rows, x.steps, x.images):
        for training in (x.yes, x.no, True, False):
            outputs.append(t.batch_normalization(inputs, momentum=0.6, training=training))
    return [
        outputs,
        t.batch_normalization(x.steps, 1, 0.5, center=False, training=True),
        t.batch_normalization(x.images, -1, 0.5, training=True, fused=False, scale=False),
        t.batch_normalization(x.images / 300, epsilon=1e-8, training=True),
        t.batch_normalization(x.rows, momentum=0.5, training=True, trainable=False),
    ]


@program
def slim_batch_norms(t, x):
    outputs, penalty = [], {"beta": t.l2_regularizer(0.5)}
    with t.arg_scope([t.slim_batch_norm], decay=0.6, scale=True, param_regularizers=penalty):
        for inputs in (x.rows, x.steps, x.images):
            for options in (
                {"is_training": x.yes},
                {"is_training": x.no, "updates_collections": None},
                {"updates_collections": None, "activation_fn": tf.nn.relu},
                {"trainable": False},
                {"updates_collections": "elsewhere"},
            ):
                outputs.append(t.slim_batch_norm(inputs, **options))
    return [outputs, t.slim_batch_norm(x.rows), t.get_regularization_losses()]


@program
def slim_layers(t, x):
    layers = [t.slim_conv2d, t.fully_connected]
    with t.arg_scope(layers, weights_regularizer=t.l2_regularizer(0.1)) as saved:
        with t.arg_scope([t.slim_conv2d], normalizer_fn=t.slim_batch_norm):
            y = t.slim_conv2d(x.images, 3, [3, 3])
        y = t.slim_repeat(y, 2, t.slim_conv2d, 2, 2)
    with t.arg_scope(saved):
        z = t.slim_stack(t.slim_flatten(t.slim_max_pool2d(y, 3)), t.fully_connected, [3, 2])
    return [
        t.slim_softmax(t.slim_repeat(z, 2, t.fully_connected, 2, scope="fc")),
        t.fully_connected(x.steps, 2, None, biases_initializer=None),
        t.slim_conv2d_transpose(x.images, 2, 3, 2),
        t.slim_separable_conv2d(x.images, None, 2, 2),
        t.slim_separable_conv2d(x.images, 3, 2, rate=2),
        t.slim_avg_pool2d(x.images, [2, 2]),
        t.layer_norm(x.images / 1000),
        t.layer_norm(x.steps, begin_norm_axis=-1, center=False),
        t.slim_bias_add(t.embed_sequence(x.classes, 3, 2)),
        t.one_hot_encoding(x.classes, 3),
        t.get_total_loss(),
        t.get_model_variables(suffix="biases"),
        t.get_variables_to_restore(exclude=["Conv", "Repeat", "Sep", "Stack"]),
    ]


@program
def seeded_draws(t, x):
    initializers = [
        t.random_uniform_initializer(seed=1),
        t.random_normal_initializer(seed=2),
        t.truncated_normal_initializer(seed=3),
        t.glorot_uniform_initializer(4),
        t.glorot_normal_initializer(5),
        t.variance_scaling_initializer(seed=6),
        t.variance_scaling_initializer(3.0, "fan_out", "untruncated_normal", 7),
        t.slim_variance_scaling_initializer(seed=8),
        t.xavier_initializer(seed=9),
        t.xavier_initializer(False, 10),
        t.uniform_unit_scaling_initializer(2.0, 11),
        t.he_normal_initializer(12),
        t.he_uniform_initializer(13),
        t.lecun_normal_initializer(14),
        t.lecun_uniform_initializer(15),
        t.constant_initializer([1, 2]),
        t.ones_initializer(),
        t.zeros_initializer(),
    ]
    shapes = [[5], [2, 3, 4]]
    return [
        [initializer(shape) for initializer in initializers for shape in shapes],
        [t.orthogonal_initializer(2.0, 16)(shape) for shape in ([2, 3, 4], [2, 5])],
        t.identity_initializer(2.0)([2, 3]),
        t.dropout(x.steps, 0.3, [None, 1, 3], 17, x.yes),
        t.dropout(x.rows, training=x.no),
        t.dropout(x.rows),
        t.slim_dropout(x.steps, 0.8, seed=18),
    ]


@program
def losses(t, x):
    logits, labels = t.dense(x.rows, 3), tf.nn.softmax(t.dense(x.rows, 3))
    column = x.weights[:, None]
    reductions = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]
    return [
        [
            t.mean_squared_error(labels, logits, column, reduction=getattr(t.Reduction, name))
            for name in reductions
        ],
        t.mean_squared_error(x.classes, logits[:, 0]),
        t.absolute_difference(labels, logits, 0.0),
        t.absolute_difference(labels, logits, 2),
        t.huber_loss(labels, logits, delta=0.4),
        t.log_loss(labels, tf.sigmoid(logits), column),
        t.hinge_loss(tf.one_hot(x.classes, 3), logits),
        t.cosine_distance(labels, logits, 1),
        t.sigmoid_cross_entropy(labels, logits, label_smoothing=0.2),
        t.softmax_cross_entropy(labels, logits, x.weights, 0.1),
        t.sparse_softmax_cross_entropy(x.classes[:, None], logits, column, loss_collection=None),
        t.get_losses()[1:],
    ]


@program
def sequence_losses(t, x):
    logits = t.dense(x.steps, 3)
    targets = tf.tile(x.classes[:, None], [1, 5])
    weights = tf.sequence_mask(x.lengths, 5, tf.float32) * 2
    lists = [tf.unstack(each, axis=1) for each in (logits, targets, weights)]
    flags = [(True, True), (True, False), (False, True), (False, False)]
    return [
        [t.sequence_loss(logits, targets, weights, *pair) for pair in flags],
        [t.legacy_sequence_loss(*lists, *pair) for pair in flags],
        t.sequence_loss_by_example(*lists),
    ]


@program
def cells(t, x):
    plain = [t.BasicLSTMCell(2, 0.3, False), t.LSTMCell(3, num_proj=2, state_is_tuple=False)]
    each = [
        t.BasicRNNCell(2),
        t.BasicLSTMCell(2),
        t.GRUCell(2),
        t.GRUCell(2, tf.nn.relu),
        t.LSTMCell(3, True, 0.4, None, 2, 0.1),
        t.MultiRNNCell(plain, state_is_tuple=False),
        t.OutputProjectionWrapper(t.ResidualWrapper(t.GRUCell(3, name="inner")), 2),
        t.LayerNormBasicLSTMCell(3),
    ]
    outputs = []
    for cell in each:
        first, state = cell(x.rows, cell.zero_state(tf.shape(x.rows)[0], tf.float32))
        outputs += [first, cell(x.rows, state)]
    return outputs


@program
def dynamic_runs(t, x):
    stack = t.MultiRNNCell([t.DropoutWrapper(t.BasicLSTMCell(2)), t.GRUCell(3)])
    steps = t.dense(x.steps, 3)
    outputs, state = t.dynamic_rnn(stack, steps, x.lengths, dtype=tf.float32)
    by_time = tf.transpose(steps, [1, 0, 2])
    again = t.dynamic_rnn(stack, by_time, None, state, time_major=True, scope="again")
    pair = t.LSTMCell(2), t.LSTMCell(2)
    both = t.bidirectional_dynamic_rnn(*pair, steps, x.lengths, dtype=tf.float32)
    return [t.flatten(outputs), state[0].h, again, both, stack.trainable_variables]


@program
def static_runs(t, x):
    steps = tf.unstack(x.steps[:, :3], axis=1)
    lengths, shared = tf.minimum(x.lengths, 3), t.MultiRNNCell([t.BasicRNNCell(3)] * 2)
    outputs, state = t.static_rnn(shared, steps, dtype=tf.float32, sequence_length=lengths)
    pair = t.GRUCell(2), t.BasicRNNCell(2)
    both = t.static_bidirectional_rnn(*pair, steps, dtype=tf.float32, sequence_length=lengths)
    decoded = t.rnn_decoder(steps, state[0], t.GRUCell(3), lambda output, i: output * i)
    return [outputs, both, decoded]


@program
def users_cells(t, x):
    class Sized(t.RNNCell):
        state_size = output_size = property(lambda self: 2)

    class MyCalledCell(Sized):
        def call(self, inputs, state):
            new = t.dense(inputs, 2) + t.dense(state, 2) * t.get_variable("gain", [2])
            return new, new

    class Built2Cell(Sized):
        def build(self, shape):
            self.kernel = self.add_variable("k", [int(shape[-1]), 2])
            self.built = True

        def call(self, inputs, state):
            return state, tf.matmul(inputs, self.kernel) - state

    class OldCell(Sized):
        def __init__(self):
            self.unused = None

        def __call__(self, inputs, state, scope=None):
            with t.variable_scope(scope or type(self).__name__):
                new = tf.tanh(tf.matmul(inputs, t.get_variable("m", [3, 2])) + state)
            return new, new

    steps = tf.unstack(x.steps[:, :2], axis=1)
    return [
        t.dynamic_rnn(MyCalledCell(), x.steps, dtype=tf.float32),
        t.static_rnn(MyCalledCell(), steps, dtype=tf.float32, scope="a"),
        t.static_rnn(Built2Cell(), steps, dtype=tf.float32, scope="b"),
        t.static_rnn(OldCell(), steps, dtype=tf.float32, scope="c"),
    ]


@program
def metrics(t, x):
    scores, labels = tf.nn.relu(x.steps), x.steps[:, ::-1] > 0
    return [
        t.metric_mean(x.rows, x.weights),
        t.metric_mean(x.lengths),
        t.metric_accuracy(x.classes[:, None], tf.argmax(x.rows, 1)),
        t.metric_accuracy(x.classes, x.lengths, x.weights + 1),
        t.metric_precision(labels, scores),
        t.metric_recall(labels, scores, x.weights[:, None, None]),
        t.metric_auc(labels, scores),
        t.metric_auc(labels, scores, None, 10, curve="PR"),
        t.metric_mean_squared_error(x.steps, scores),
        t.metric_root_mean_squared_error(x.steps, scores),
        t.metric_mean_absolute_error(x.steps, scores, name="mae"),
    ]
