"""Less common ops of TF1 and of contrib."""

from tf2migrate.rule import NONE, Call, Example, Role, Rule, Trait, Value, nodes_in
from tf2migrate_rules.convert.graph.branches import inside_branch, tensors_like
from tf2migrate_rules.convert.ops.changed_ops import lower_triangle

rule = Rule(
    "rare-ops",
    "TF2 lacks this op, or has it under another name. Its replacement gives TF1's numbers.",
    """
    CTC, percentiles, image rotations and other small ops are in the support file. Those that TF2
    keeps only as kernels are called through `tf.raw_ops`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None])
            median = tf.contrib.distributions.percentile(x, 50.0)
            with tf.Session() as sess:
                print(sess.run(median, {x: [4, 1, 3, 2]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import percentile

            x = tf.TensorSpec([None], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def median_step(x):
                return percentile(x, 50.0)


            print(median_step([4, 1, 3, 2]).numpy())
            """,
        )
    ],
)
for _name in ("maxout", "unit_norm"):
    rule.alias({f"tf.contrib.slim.{_name}": f"tf.contrib.layers.{_name}"})
rule.alias({"tf.contrib.linalg": "tf.linalg"})  # Its earlier home.


_PLAIN = """
    nn.ctc_loss clip_by_average_norm contrib.layers.maxout contrib.layers.unit_norm
    contrib.distributions.percentile contrib.distributions.fill_triangular
"""


@rule.support({f"tf.{name}": name.rpartition(".")[2] for name in _PLAIN.split()})
def plain_op(call: Call) -> Value:
    return call.tensor()


_ANGLES = "angles_to_projective_transforms"
_WARPS = ("rotate", "transform", "translate")


@rule.support({f"tf.contrib.image.{name}": f"{name}_images" for name in _WARPS})
@rule.support({f"tf.contrib.image.{_ANGLES}": _ANGLES})
def warp(call: Call) -> Value:
    return call.tensor()


@rule.support({"tf.contrib.seq2seq.hardmax": "hardmax"})
def hardmax(call: Call) -> Value:
    return call.tensor(Trait.NO_GRADIENT)


@rule.support({"tf.contrib.seq2seq.tile_batch": "tile_batch"})
def tile_batch(call: Call) -> Value:
    return tensors_like(call, call["t"] or NONE, [call.tensor(Trait.GATHERS)])


@rule.support({"tf.strings.split": "split_strings"})
def split_strings(call: Call) -> Value:
    return call.tensor(Trait.STRUCTURED | Trait.NO_GRADIENT)


@rule.support({"tf.nn.ctc_beam_search_decoder": "ctc_beam_search_decoder"})
def beam_search(call: Call) -> Value:
    paths = call.tensor(Trait.STRUCTURED | Trait.NO_GRADIENT)
    return call.tuple_of((paths, call.tensor(Trait.NO_GRADIENT)))


_AUDIO = "tf.contrib.framework.audio_ops"
rule.alias({"tf.python.ops.gen_audio_ops": _AUDIO})
rule.alias({f"{_AUDIO}.{name}": f"tf.audio.{name}" for name in ("decode_wav", "encode_wav")})
_CONVOLVING = "strides, padding, use_cudnn_on_gpu, data_format, dilations, name"
_KERNELS = {
    "tf.nn.conv2d_backprop_input": (
        "Conv2DBackpropInput",
        f"input_sizes, filter, out_backprop, {_CONVOLVING}",
    ),
    "tf.nn.conv2d_backprop_filter": (
        "Conv2DBackpropFilter",
        f"input, filter_sizes, out_backprop, {_CONVOLVING}",
    ),
    "tf.nn.depthwise_conv2d_native": (
        "DepthwiseConv2dNative",
        "input, filter, strides, padding, data_format, dilations, name",
    ),
    f"{_AUDIO}.audio_spectrogram": (
        "AudioSpectrogram",
        "input, window_size, stride, magnitude_squared, name",
    ),
    f"{_AUDIO}.mfcc": (
        "Mfcc",
        "spectrogram, sample_rate, upper_frequency_limit, lower_frequency_limit, "
        "filterbank_channel_count, dct_coefficient_count, name",
    ),
    "tf.python.ops.gen_logging_ops.image_summary": (
        "ImageSummary",
        "tag, tensor, max_images, bad_color, name",
    ),
    "tf.space_to_batch": ("SpaceToBatch", "input, paddings, block_size, name"),
    "tf.batch_to_space": ("BatchToSpace", "input, crops, block_size, name"),
    "tf.sparse_matmul": (
        "SparseMatMul",
        "a, b, transpose_a, transpose_b, a_is_sparse, b_is_sparse, name",
    ),
}


def kernel(call: Call) -> Value:
    call.rename(f"tf.raw_ops.{_KERNELS[call.name][0]}")
    call.name_arguments_from(call.positional[0])
    return call.tensor()


for _name, (_, _parameters) in _KERNELS.items():
    rule.call(_name, parameters=_parameters)(kernel)


@rule.call("tf.vectorized_map", reference="tf.vectorized_map", parameters="fn, elems")
def vectorized_map(call: Call) -> Value:
    given = call["elems"] or NONE
    result = inside_branch(call, call["fn"], tensors_like(call, given, [given]))
    return tensors_like(call, result, [result, given])


@rule.call("tf.switch_case", reference="tf.switch_case")
def switch_case(call: Call) -> Value:
    branches = call["branch_fns"]
    if getattr(branches, "kind", "") not in ("list", "tuple"):
        raise call.refuse("Give these branches as a list of functions.")
    functions = [*call.items(branches or NONE).every(), *filter(None, [call["default"]])]
    results = [inside_branch(call, function) for function in functions]
    if any(node.role is Role.OP for result in results for node in nodes_in(result)):
        raise call.refuse("A branch returns an op. Choose among ops with `tf.cond`.")
    return tensors_like(call, results[0], [call["branch_index"], *results])


def operator(call: Call) -> Value:
    made = lower_triangle(call)
    call.rename(call.name)
    return made


for _name in ("Diag", "FullMatrix", "Identity", "ScaledIdentity"):
    rule.call(f"tf.linalg.LinearOperator{_name}")(operator)


@rule.call("Shape.merge_with", "Shape.with_rank_at_most")
def derived_shape(call: Call) -> Value:
    return call.handle("Shape")


@rule.call("Shape.assert_is_fully_defined", "Shape.assert_same_rank", "Shape.__len__")
def shape_query(call: Call) -> Value:
    return call.opaque()


@rule.attribute("Tensor._shape")
def private_shape(call: Call) -> Value:
    assert call.receiver
    call.replace("{self}.shape")
    call.inspect(call.receiver, "shape")
    return call.handle("Shape")
