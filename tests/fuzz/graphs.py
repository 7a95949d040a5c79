"""Random graphs, as definitions whose text names other definitions with `$name`.

Every matrix is [batch, 3], so that any op fits any operand. Each definition knows which variables
it reads and writes, since TF1 leaves the order of unrelated ops in one run to chance.
"""

import re
from dataclasses import dataclass, field

MATRIX_OPS = [
    "$new = tf.tanh(tf.matmul({matrix}, {kernel}) + {bias})",
    "$new = tf.nn.sigmoid({matrix} @ {kernel})",
    "$new = tf.nn.xw_plus_b({matrix}, {kernel}, {bias})",
    "$new = {matrix} * {bias} + {matrix}",
    "$new = tf.nn.softmax({matrix}) - tf.sin({matrix})",
    "$new = {matrix} * {number}",
    "$new = {matrix} * {fed_scalar}",
    "$new = {matrix} + rng.randn(3)",
    "$new = {matrix} - 0.5 * {state}",
    "$new = {matrix} * tf.constant(rng.rand(3), dtype=tf.float32)",
    "$new = {matrix} + tf.stop_gradient({matrix})",
    "$new = {matrix} - 0.5 * tf.reduce_mean({matrix}, reduction_indices=0, keep_dims=True)",
    "$new = tf.reshape({matrix}, [tf.shape({same})[0], {same}.get_shape().as_list()[1]])",
    "$new = tf.concat([{matrix}, {matrix}], 1)[:, 1:4] / int({same}.shape[1])",
    "$new = {matrix} + tf.nn.embedding_lookup({kernel}, {ids})",
    "$new = tf.where({ids} > 0, {matrix}, tf.cos({matrix}))",
    "$new = tf.cond({flag}, lambda: {matrix} * 2.0, lambda: tf.tanh({matrix}))",
    "$new = tf.cond({flag},\n    lambda: tf.matmul({matrix}, {kernel}),\n    lambda: {same})",
    "$new = {matrix}",
    "$new = {matrix}\n$new += {bias}\n$new = tf.tanh($new)",
    "$new = {matrix}\nfor _ in range(2):\n    $new = tf.tanh(tf.matmul($new, {kernel}))",
    "{temp} = []\nfor k in range(3):\n    {temp}.append(tf.sin({matrix} * k))\n"
    "$new = tf.add_n({temp})",
    "$new = sum(tf.cos({matrix} * k) for k in (1.0, 0.5))",
    "{temp} = tf.unstack({matrix}, axis=1)\n$new = tf.stack({temp}[::-1], axis=1)",
    "if rng.rand() > 0.5:\n    $new = tf.tanh({matrix})\nelse:\n    $new = {same} * {bias}",
    "with tf.name_scope('{temp}'):\n    $new = tf.nn.elu({matrix})",
    "{temp} = tf.tanh({matrix} * {bias})\n$new = tf.gradients({temp}, {same})[0]",
    "$new = tf.layers.dense({matrix}, 3, tf.tanh, name='{temp}'{own_weights},\n"
    "    kernel_initializer=tf.constant_initializer(rng.randn(3, 3)))",
    "$new = tf.layers.dense({matrix}, 3{own_weights}, kernel_initializer=tf.ones_initializer())",
    "$new = {matrix}\nfor k in range(2):\n    with tf.variable_scope('{temp}', reuse=k > 0):\n"
    "        $new = $new * tf.get_variable('gain', initializer=[0.5, 1.0, 1.5]{own_weights})",
    "$new = {matrix}\nfor k in range(2):\n"
    "    {temp} = tf.Variable(rng.rand(3), dtype=tf.float32{own_weights})\n"
    "    $new = tf.tanh($new + {temp})",
]
# The gradient of each loss needs all of its forward pass, so no update can overtake that.
LOSSES = [
    "$new = tf.reduce_mean(tf.square({learned} - {data}))",
    "$new = tf.log(1.0 + tf.nn.l2_loss({learned} - {data}) + 0.1 * tf.nn.l2_loss({kernel}))",
    "$new = tf.losses.mean_squared_error({data}, {learned})",
    "$new = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(\n"
    "    labels={ids}, logits={learned}))",
    "{temp} = tf.add_n([tf.nn.l2_loss(v) for v in tf.trainable_variables()]{all_weights})\n"
    "$new = tf.sqrt(tf.reduce_mean({learned} ** 2) + 0.1 * {temp})",
    "tf.add_to_collection('{temp}', tf.nn.l2_loss({bias}))\n"
    "$new = tf.sqrt(tf.nn.l2_loss({learned}) + tf.get_collection('{temp}')[-1])",
]
OPTIMIZERS = [
    "GradientDescentOptimizer({rate})",
    "AdamOptimizer({rate}, epsilon=1e-3)",
    "MomentumOptimizer({rate}, 0.5)",
    "RMSPropOptimizer(learning_rate={rate})",
    "AdagradOptimizer({rate})",
]
TRAINERS = [
    "$new = {optimizer}.minimize({loss})",
    "{temp} = {optimizer}\n$new = {temp}.minimize({loss}, global_step={counter_written})",
    "$new = {optimizer}.minimize({loss}, var_list=[{its_weight}])",
    "{temp} = {optimizer}\n$new = {temp}.apply_gradients({temp}.compute_gradients({loss}))",
    "{temp} = {optimizer}\n{temp}_pairs = {temp}.compute_gradients({loss})\n"
    "$new = {temp}.apply_gradients([(tf.clip_by_norm(g, 0.5), v)\n"
    "    for g, v in {temp}_pairs if g is not None])",
    "{temp} = tf.trainable_variables()\n"
    "{temp}_grads, _ = tf.clip_by_global_norm(tf.gradients({loss}, {temp}), 1.0)\n"
    "$new = {optimizer}.apply_gradients(zip({temp}_grads, {temp}))",
    "{temp}, = tf.gradients({loss}, [{its_weight}])\n"
    "$new = tf.group(tf.assign_sub({same}, 0.1 * tf.convert_to_tensor({temp})))",
    "with tf.control_dependencies([{update}]):\n    $new = {optimizer}.minimize({loss})",
    "$new = tf.group({optimizer}.minimize({loss}), {update})",
]
UPDATES = [
    "$new = tf.assign_add({counter_written}, 1)",
    "$new = {state_written}.assign(0.5 * {same} + tf.reduce_mean({data}, 0))",
    "$new = tf.assign({state_written}, tf.reduce_max({matrix}, axis=0))",
    "$new = tf.scatter_add({state_written}, {ids}, {data}[:, 0])",
    "$new = tf.cond({flag}, lambda: tf.assign_add({state_written}, [1.0, 2.0, 3.0]),\n"
    "    lambda: tf.zeros([3]))",
    "with tf.control_dependencies([tf.assign_add({counter_written}, 2)]):\n"
    "    $new = {same}.read_value() * 3",
    "with tf.control_dependencies([{counter_written}.assign_sub(1)]):\n"
    "    $new = tf.identity({data})",
]
FIGURES = [
    "$new = tf.reduce_max({matrix}) + tf.to_float({counter})",
    "$new = tf.reduce_mean(tf.cast({matrix} > 0.123, tf.float32))",
    "$new = tf.convert_to_tensor(tf.gradients({loss}, {its_weight})[0])",
    "$new = tf.reduce_sum({kernel}) * 2",
    "$new = tf.shape({matrix})[0]",
]
VARIABLES = [
    "$new = tf.Variable(rng.randn(SHAPE) * 0.5, dtype=tf.float32)",
    "$new = tf.Variable(rng.rand(SHAPE).astype(np.float32), name='{temp}')",
    "{temp} = tf.constant(rng.randn(SHAPE), tf.float32)\n$new = tf.Variable({temp} * 0.5)",
    "$new = tf.get_variable('{temp}', [SHAPE],\n"
    "    initializer=tf.constant_initializer(rng.randn(SHAPE)))",
    "with tf.variable_scope('{temp}'):\n"
    "    $new = tf.get_variable('w', initializer=np.float32(rng.rand(SHAPE)))",
]
LEAVES = {
    "data": [
        "$new = tf.placeholder(tf.float32, [None, 3])",
        "$new = tf.placeholder('float', shape=(None, 3), name='{temp}')",
    ],
    "ids": ["$new = tf.placeholder(tf.int32, [None])", "$new = tf.placeholder(tf.int64, [None])"],
    "flag": ["$new = tf.placeholder(tf.bool, [])"],
    "fed_scalar": ["$new = tf.placeholder(tf.float32, ())"],
    "default": ["$new = tf.placeholder_with_default(0.25, [])"],
    "number": ["$new = 0.75", "$new = rng.rand()"],
    "kernel": [text.replace("SHAPE", "3, 3") for text in VARIABLES],
    "bias": [text.replace("SHAPE", "3") for text in VARIABLES],
    "state": ["$new = tf.Variable(tf.ones([3]), trainable=False)"],
    "counter": ["$new = tf.Variable(0, trainable=False)"],
}
PLACEHOLDERS = ("data", "ids", "flag", "fed_scalar", "default")
WEIGHTS = ("kernel", "bias")
ANY_WEIGHT = "any trainable variable"


@dataclass(eq=False)
class Definition:
    name: str
    kind: str
    text: str = ""
    uses: list = field(default_factory=list)
    reads: set = field(default_factory=set)
    writes: set = field(default_factory=set)

    def ancestors(self, cut=()):
        """This definition and all that it needs, not looking behind those in `cut`."""
        found = {self: None}
        for used in self.uses if self not in cut else ():
            found |= dict.fromkeys(used.ancestors(cut))
        return list(found)

    def races_with(self, other):
        for train, early in ((self, other), (other, self)):
            losses = [used for used in train.uses if used.kind == "loss"]
            if train.kind == "train" and early.kind in ("loss", "matrix"):
                if early in losses[0].ancestors():
                    return False
        return _conflict(self, other)


def _conflict(one, other):
    return bool(one.writes & (other.reads | other.writes) or other.writes & one.reads)


class Graph:
    def __init__(self, random):
        self.random, self.definitions, self.count = random, [], 0
        self.leaf("data")
        for _ in range(random.randint(0, 3)):
            self.add("matrix", MATRIX_OPS)
        for _ in range(random.choice([1, 1, 1, 2])):
            self.add("matrix", MATRIX_OPS[:4])
            self.add("loss", LOSSES)
            if random.random() < 0.4:
                self.add("figure", FIGURES)
            self.add("train", TRAINERS)
        for kind, texts in random.sample([("update", UPDATES), ("figure", FIGURES)] * 2, 2):
            if random.random() < 0.6:
                self.add(kind, texts)
        if random.random() < 0.5:
            self.definitions.sort(key=lambda d: (d.kind not in PLACEHOLDERS, d.kind not in LEAVES))

    def of(self, *kinds):
        return [definition for definition in self.definitions if definition.kind in kinds]

    def add(self, kind, texts):
        self.count += 1
        new = Definition(f"{kind}{self.count}", kind)
        text = self.random.choice(texts).replace("$new", f"${new.name}")
        text = text.replace("{optimizer}", f"tf.train.{self.random.choice(OPTIMIZERS)}")
        text = text.replace("{temp}", f"part{self.count}")
        self._choose_operands(new, text)
        if kind in WEIGHTS:
            new.reads.add(ANY_WEIGHT)
        elif kind in ("state", "counter"):
            new.reads.add(new.name)
        elif kind == "train":
            new.writes.add(ANY_WEIGHT)
        self.definitions.append(new)
        return new

    def leaf(self, kind):
        known = self.of(kind)
        if known and self.random.random() < 0.5:
            return self.random.choice(known)
        return self.add(kind, LEAVES[kind])

    def _choose_operands(self, new, text):
        def operand(match):
            hole = match[1]
            if hole in ("own_weights", "all_weights"):
                new.reads.add(ANY_WEIGHT)
                return ""
            if hole == "rate" and self.random.random() < 0.8:
                return "0.05"
            used = self._operand(hole, new)
            new.uses.append(used)
            new.reads |= used.reads
            new.writes |= used.writes | ({used.name} if hole.endswith("_written") else set())
            return f"${used.name}"

        new.text = re.sub(r"\{(\w+)\}", operand, text)

    def _operand(self, hole, new):
        choose = self.random.choice
        if hole == "same":
            matrices = [used for used in new.uses if used.kind in ("matrix", "data")]
            return matrices[0] if new.kind == "matrix" else new.uses[-1]
        if hole == "matrix":
            return choose(self.of("matrix")[-2:] or self.of("data"))
        if hole == "learned":
            return self.of("matrix")[-1]
        if hole == "loss":
            return self.of("loss")[-1]
        if hole == "its_weight":
            (matrix,) = [used for used in new.uses[-1].uses if used.kind == "matrix"]
            return choose([used for used in matrix.uses if used.kind in WEIGHTS])
        if hole == "update":
            return self.add("update", UPDATES[:1])
        if hole in ("rate", "fed_scalar"):
            return self.leaf(choose(["fed_scalar", "default"]))
        return self.leaf(hole.removesuffix("_written"))
