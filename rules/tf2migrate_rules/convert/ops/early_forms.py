"""Names and orders of arguments from before TF 1.0, which already fail on TF 1.15."""

from dataclasses import replace

from tf2migrate.rule import Call, Const, Container, Role, Value, differentiable_ancestors, nodes_in

_SUCCESSORS = """
    mul>multiply sub>subtract neg>negative inv>reciprocal complex_abs>abs select>where
    pack>stack unpack>unstack concat_v2>concat batch_matmul>matmul
    nn.seq2seq>contrib.legacy_seq2seq nn.deconv2d>nn.conv2d_transpose
    nn.rnn>nn.static_rnn nn.bidirectional_rnn>nn.static_bidirectional_rnn
    train.SummaryWriter>summary.FileWriter merge_all_summaries>summary.merge_all
    merge_summary>summary.merge scalar_summary>summary.scalar histogram_summary>summary.histogram
    image_summary>summary.image array_ops>python.ops.array_ops
    python.ops.array_ops.pack>stack python.ops.array_ops.unpack>unstack
    python.ops.standard_ops.mul>multiply image.per_image_whitening>image.per_image_standardization
    python.ops.gen_array_ops._concat_v2>concat python.ops.rnn.rnn>nn.static_rnn
    python.ops.gen_logging_ops._image_summary>python.ops.gen_logging_ops.image_summary
"""
EARLY_NAMES = dict(f"tf.{pair}".replace(">", ">tf.").split(">") for pair in _SUCCESSORS.split())

EARLY_KEYWORDS = {
    "tf.concat": {"concat_dim": "axis"},
    "tf.split": {"split_dim": "axis", "num_split": "num_or_size_splits"},
    "tf.matmul": {"adj_x": "adjoint_a", "adj_y": "adjoint_b"},
}
_LOGITS_FIRST = [
    f"tf.nn.{kind}_cross_entropy_with_logits" for kind in ("sigmoid", "sparse_softmax")
]
_AXIS_FIRST = {
    "tf.concat": ("axis", "values"),
    "tf.split": ("axis", "num_or_size_splits", "value"),
}


def bind_with_early_keywords(call: Call, renamed: dict[str, str], parameters: list[str]) -> None:
    """Bind as if the keywords had today's names, and write those."""
    early = [renamed[given.keyword] for given in call.arguments if given.keyword in renamed]
    call.arguments = [
        replace(given, keyword=renamed[given.keyword]) if given.keyword in renamed else given
        for given in call.arguments
    ]
    call.bind(parameters)
    if len(call.bound) < len([a for a in call.arguments if a.keyword not in ("*", "**")]) and early:
        raise call.refuse("Releases differ in the order of these arguments. Pass all by keyword.")
    for name in early:
        call.change(name, keyword=name)


def _name_axis_that_comes_first(call: Call) -> bool:
    """No later release takes a number first, or a list as the axis."""
    early = _AXIS_FIRST.get(call.name, ())
    given = [argument.value for argument in call.arguments if not argument.keyword]
    if not early or len(given) != len(early):
        return False
    is_number = isinstance(given[0], Const) and isinstance(given[0].value, int)
    if not is_number and not isinstance(given[-1], Container):
        return False
    for today, meant in zip(call.positional, early, strict=False):
        call.change(today, keyword=meant)
    return True


def _is_learnt(value: Value | None) -> bool:
    return any(node.role is Role.VARIABLE for node in differentiable_ancestors(nodes_in(value)))


def name_logits_and_labels(call: Call) -> None:
    """TF 1.x took them only by keyword. Before it the logits came first; since, the labels do."""
    if "logits" not in call.bound or call.bound["logits"].keyword:
        return
    is_in_doubt = _is_learnt(call["labels"]) and not _is_learnt(call["logits"])
    if is_in_doubt or "label" in call.source_text("logits").lower():
        raise call.refuse(
            "Releases differ in whether the logits or the labels come first. Pass both by keyword."
        )
    call.name_arguments_from("logits")


def name_early_arguments(call: Call) -> bool:
    """Whether the call is of an early form, which now has today's keywords."""
    if call.name in _LOGITS_FIRST and any(not given.keyword for given in call.arguments):
        name_logits_and_labels(call.bind("logits, labels, name"))
        return True
    return _name_axis_that_comes_first(call)
