"""What to do about each part of TF1 that has no sound rewrite.

A name that another rule converts is not affected: this module is loaded before the others.
"""

import json
from importlib import resources

from tf2migrate.rule import Example, Kind, Rule

rule = Rule(
    "no-counterpart",
    "TF2 has nothing that computes the same. The message says what to use instead.",
    """
    A program that reaches such a name is left whole, with advice. In code that no entry reaches,
    the block raises NotImplementedError and the rest is converted.
    """,
    Kind.MANUAL,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [1, 4, 4, 1])
            y = tf.contrib.image.connected_components(x[..., 0])
            with tf.Session() as sess:
                print(sess.run(y, {x: np.ones([1, 4, 4, 1])}))
            """,
        )
    ],
)

_SERVERS = (
    "Take the cluster out, so that one process trains the model. In the converted program, make "
    "the variables inside the scope of a `tf.distribute` strategy."
)
_TPU = (
    "Take out what only runs on a TPU; a `TPUEstimator` with `use_tpu=False` converts. The "
    "converted program can use `tf.distribute.TPUStrategy`."
)
_EXPORT = (
    "Take the export out. In the converted program, export a function with `tf.saved_model.save`."
)
_CANNED = "Build the model from `tf.keras.layers` and train it with `fit`."
_COLUMNS = "Use Keras' preprocessing layers, such as `StringLookup` and `Embedding`."
_GRAPH = "TF2 has no one graph to inspect or edit. Take this out."
_PROFILER = "Take this out, and use `tf.profiler.experimental` in the converted program."
_INPUT = "Read the data with `tf.data` and an iterator, then convert again."
_HOOKS = "Write what it does into the training loop, or take it out if it does nothing."
_DECODERS = "Use `BasicDecoder`, or write the loop with `tf.while_loop`. Then convert again."
_FORMULA = "Write it with plain TensorFlow ops, then convert again."
_PROBABILITY = "Write out the formula, or use the class of this name in TensorFlow Probability."

# By the start of a public name, after `tf.`. The longest start counts.
_PUBLIC = {
    "": "TF2's nearest op differs in its arguments or its numbers. " + _FORMULA,
    "tpu.": _TPU,
    "distribute. train.SyncReplicas train.replica_device train.Worker train.Chief": _SERVERS,
    "ConditionalAcc SparseConditionalAcc": _SERVERS,
    "saved_model. lite. graph_util. train.export_meta MetaGraphDef TensorInfo": _EXPORT,
    "feature_column.": _COLUMNS,
    "AttrValue NodeDef NameAttrList": _GRAPH,
    "wrap_function get_session_ delete_session_ train.do_quantize raw_ops. container": _GRAPH,
    "profiler.": _PROFILER,
    "data. io.tf_record train.maybe_ train.batch train.shuffle train.limit_ train.input_": _INPUT,
    "train.Queue train.add_queue FixedLengthRecordR IdentityR LMDBR ReaderBase WholeFileR": _INPUT,
    "train.": _HOOKS,
    "train.init_from train.warm_start train.VocabInfo": "Restore those variables with a "
    "`tf.train.Saver` that is given a dict from names to variables.",
    "train.Checkpoint train.SaverDef train.generate_ train.update_ train.remove_ train.get_check": (
        "Use a plain `tf.train.Saver`, which converts."
    ),
    "train.experimental.": "Take this out, and use `keras.mixed_precision` afterwards.",
    "train.noisy_ train.sdca_": _FORMULA,
    "distributions.": _PROBABILITY,
    "metrics.": "Compute it from `tf.metrics.mean`, or in numpy from the fetched predictions.",
    "layers.": "Use the function of `tf.layers` that does the same, which converts.",
    "nn.static_state": _DECODERS,
    "variable_op_scope VariableScope variable_creator get_local_variable": (
        "Use `tf.get_variable` inside `tf.variable_scope(name, reuse=tf.AUTO_REUSE)`."
    ),
    "fixed_size_part min_max_variable variable_axis_size create_partitioned": "Use one variable.",
    "is_variable_init report_uninit assert_variables_init": "TF2's variables always have a "
    "value. Initialize them all once, and take this out.",
    "get_collection_ref add_to_collections GraphKeys model_variables moving_average_var": (
        "Use `tf.add_to_collection` and `tf.get_collection` with a string as the key."
    ),
    "enable_ disable_ control_flow_v2 resource_variables_en executing_eagerly experimental.": (
        "TF2 has one mode. Take this out, and check that the program still runs on TF1."
    ),
    "function autograph.": "Call the plain function: the converted program compiles it.",
    "hessians": "Take `tf.gradients` of each element of the gradient, and stack the rows.",
    "summary.": "Use `tf.summary.scalar`, `histogram`, `image` or `text`, and a `FileWriter`.",
    "resource_loader. test. errors. load_file user_ops.": "Use the standard library instead.",
}
_MODULES = {
    "contrib": _FORMULA,
    "python core examples models": "This was never public. Use the public TF1 name, or copy what "
    "you need of it into your own code.",
    "python.debug": "Take the debugger out. The converted program runs line by line under "
    "`tf.config.run_functions_eagerly(True)`.",
    "contrib.summary": "Use its `scalar`, `histogram`, `image` or `audio`, which convert.",
    "contrib.layers.utils": "Write it in plain Python, with `tensor.shape.as_list()` for a shape.",
    "contrib.tpu contrib.cluster_resolver": _TPU,
    "contrib.distribute": _SERVERS,
    "estimator contrib.estimator contrib.learn": _CANNED,
    "contrib.boosted_trees contrib.tensor_forest": "Use the trees of scikit-learn, or of YDF.",
    "contrib.learn.datasets": "Load the data with scikit-learn or `keras.datasets`, and batch it "
    "with numpy.",
    "contrib.seq2seq contrib.legacy_seq2seq": _DECODERS,
    "contrib.rnn contrib.cudnn_rnn": "Use one of `tf.nn.rnn_cell`, or subclass `RNNCell`.",
    "contrib.data contrib.slim.dataset contrib.slim.dataset_data_provider contrib.slim.queues "
    "contrib.slim.tfexample_decoder contrib.slim.parallel_reader": _INPUT,
    "contrib.slim.learning contrib.slim.evaluation contrib.training": "Write the loop: run the "
    "op in a `tf.Session`, and save with a `tf.train.Saver`. Then convert again.",
    "contrib.slim.nets": "Copy the network's file into your project, where it converts too.",
    "contrib.distributions contrib.bayesflow": _PROBABILITY,
    "contrib.eager": "Eager execution is the default. Use `tf.Variable` and `tf.GradientTape`.",
    "contrib.losses": "Use `tf.losses`, which takes the labels first.",
    "contrib.metrics": "Use `tf.metrics`, which takes the labels first.",
    "contrib.opt": "Use an optimizer of `tf.train`, or apply the update with `tf.assign`.",
    "contrib.saved_model contrib.lite": _EXPORT,
    "contrib.predictor": "Export the model, and load it with `from_saved_model`.",
    "contrib.quantize": "Take this out, and quantize the converted model with `tf.lite`.",
    "contrib.graph_editor": _GRAPH,
    "contrib.tfprof": _PROFILER,
    " ".join(
        f"contrib.layers.{name}"
        for name in "bucketized_column crossed_column embedding_column "
        "sparse_column_with_keys sparse_column_with_hash_bucket".split()
    ): _COLUMNS,
}
# Rules model these as objects, members and all.
_OBJECTS = ("tf.flags.", "tf.logging.")


def _advise_on_public_names() -> None:
    table = json.loads(
        resources.files("tf2migrate_rules").joinpath("data/symbols.json").read_bytes()
    )
    starts = {start: text for names, text in _PUBLIC.items() for start in names.split() or [""]}
    longest_first = sorted(starts, key=len, reverse=True)
    for name, entry in table.items():
        if name.startswith("tf.") and not name.startswith(_OBJECTS) and entry["type"] != "module":
            if "v2" not in entry and "canonical" not in entry:
                rule.manual([name], starts[next(s for s in longest_first if name.startswith(s, 3))])


_advise_on_public_names()
for _names, _text in _MODULES.items():
    rule.manual([f"tf.{name}" for name in _names.split()], _text)

_KERAS = {
    "layers.CuDNNLSTM layers.CuDNNGRU": "Use `LSTM` or `GRU`, which choose cuDNN by themselves.",
    "layers.DenseFeatures experimental.SequenceFeatures": _COLUMNS,
    "experimental estimator wrappers mixed_precision.experimental callbacks.BaseLogger "
    "constraints.RadialConstraint layers.AbstractRNNCell layers.LocallyConnected1D "
    "layers.LocallyConnected2D losses.cosine losses.cosine_proximity metrics.MeanTensor "
    "metrics.MeanRelativeError metrics.cosine metrics.cosine_proximity models.model_from_config "
    "models.model_from_yaml utils.HDF5Matrix utils.OrderedEnqueuer utils.GeneratorEnqueuer": (
        "Keras 3 has dropped it. Write it with the layers and ops that remain."
    ),
    "utils.multi_gpu_model": "Make the model inside `tf.distribute.MirroredStrategy().scope()`.",
}
for _names, _text in _KERAS.items():
    rule.manual(
        [f"{root}.keras.{name}" for root in ("tf", "tf2") for name in _names.split()], _text
    )
