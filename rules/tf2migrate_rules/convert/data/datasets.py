"""`tf.data` pipelines. A dataset is a node whose `layout` says how its elements are nested."""

from collections.abc import Callable

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Example,
    Handle,
    Node,
    Role,
    Rule,
    Trait,
    Value,
    ancestors,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import (
    DENSE,
    UNSURE,
    dataset,
    described,
    element,
    is_dataset,
    layout_of,
)

rule = Rule(
    "datasets",
    "TF2 keeps tf.data, but describes elements by `element_spec`.",
    """
    A pipeline stays in setup. One that reads placeholders is built by the step that initializes
    its iterator.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            dataset = tf.data.Dataset.range(6).batch(2, drop_remainder=True)
            print(dataset.output_shapes.as_list())
            """,
            """
            import tensorflow as tf
            from tf2_support import element_shapes

            dataset = tf.data.Dataset.range(6).batch(2, drop_remainder=True)
            print(element_shapes(dataset).as_list())
            """,
        )
    ],
)


_TF1_ONLY = ("make_one_shot_iterator", "make_initializable", ".output_shapes", ".output_types")
_CLASSES = ("TextLineDataset", "TFRecordDataset", "FixedLengthRecordDataset")
_MAKERS = ("from_tensor_slices", "from_tensors", "from_generator", "range", "zip", "list_files")
rule.alias({f"tf.contrib.data.{name}": f"tf.data.{name}" for name in (*_CLASSES, "Dataset")})


def _apply(call: Call, function: Value | None, windows: bool = False) -> tuple[Value, list[Node]]:
    """Follow a function over an element: its result, and what it takes from outside itself."""
    layout, start = layout_of(call.receiver, call), len(call.trace.nodes)
    given = element(call, layout, lambda traits: call.tensor(traits, ()))
    if windows:
        key, window = call.tensor(inputs=()), call.tensor(inputs=())
        window.layout = layout
        arguments = [Argument(key), Argument(window)]
    elif isinstance(layout, tuple):
        arguments = [Argument(item) for item in call.items(given).known]
    else:
        arguments = [Argument(given, "*" if layout == UNSURE else None)]
    with call.state.changed(in_pipeline=True, in_branch=True):
        result = call.forward(function or NONE, arguments)
    inside = set(call.trace.nodes[start:])
    for node in inside:
        node.traits &= ~Trait.EFFECT  # It happens when an element is drawn, not in a step.
    needs = [
        *nodes_in(result),
        *(need for node in call.trace.nodes[start:] for need in node.inputs),
    ]
    captured = [need for need in needs if need not in inside]
    has_state = any(n.role is Role.VARIABLE for n in (*inside, *ancestors(captured)))
    if has_state and call.builds_graph:
        raise call.refuse(
            "This pipeline reads a variable, which TF1 and TF2 do at different moments. Apply the "
            "variable to the result of `get_next` instead."
        )
    return result, captured


def _first(call: Call) -> Value | None:
    return call.arguments[0].value if call.arguments else None


def _source(call: Call) -> Value:
    name = call.name.rpartition(".")[2]
    is_old = call.builds_graph or any(
        word in source.text for source in call.trace.sources.values() for word in _TF1_ONLY
    )
    if call.name.startswith("tf2.") and not is_old:
        return call.tensor(Trait.STRUCTURED | Trait.VARYING) if call.inputs() else call.opaque()
    if name == "from_generator":
        return dataset(call, layout_of(call["output_types"], call))
    nests = name in ("from_tensor_slices", "from_tensors", "zip")
    return dataset(call, layout_of(_first(call), call) if nests else DENSE)


for _name in (*_CLASSES, *(f"Dataset.{maker}" for maker in _MAKERS)):
    _parameters = "generator, output_types, output_shapes, args, **more"
    rule.call(
        f"tf.data.{_name}",
        f"tf2.data.{_name}",
        reference=f"tf.data.{_name}",
        parameters=_parameters if _name.endswith("generator") else "*args, **kwargs",
    )(_source)


def _method(*names: str) -> Callable[[Callable[[Call], Value]], None]:
    def register(model: Callable[[Call], Value]) -> None:
        def checked(call: Call) -> Value:
            if is_dataset(call.receiver):
                return model(call)
            if call.builds_graph:
                raise call.refuse(
                    "Which dataset this is, is only known when the program runs. Keep it in a "
                    "name, and pass that."
                )
            return call.tensor(Trait.STRUCTURED | Trait.VARYING)

        rule.call(*(f"Tensor.{name}" for name in names))(checked)

    return register


@_method(
    *"batch padded_batch unbatch repeat take skip shard cache prefetch".split(),
    *("shuffle", "concatenate", "with_options"),
)
def same_layout(call: Call) -> Value:
    node = dataset(call, layout_of(call.receiver, call))
    if call.name == "Tensor.shuffle":
        call.bind("buffer_size, seed, reshuffle_each_iteration, name")
        node.is_seeded = bool(call["seed"])
    return node


@_method("enumerate")
def numbered(call: Call) -> Value:
    return dataset(call, (DENSE, layout_of(call.receiver, call)))


@_method("map", "flat_map", "interleave", "filter")
def with_function(call: Call) -> Value:
    named = (a.value for a in call.arguments if a.keyword in (None, "map_func", "predicate"))
    result, captured = _apply(call, next(named, None))
    layout = layout_of(call.receiver if call.name == "Tensor.filter" else result, call, True)
    return dataset(call, layout, *captured)


# What `apply` took, as today's methods.
_TRANSFORMATIONS = {
    "batch_and_drop_remainder": ("batch_size", "batch({batch_size}, drop_remainder=True)"),
    "unbatch": ("", "unbatch()"),
    "ignore_errors": ("", "ignore_errors()"),
    "prefetch_to_device": ("device, buffer_size", "prefetch(tf.data.AUTOTUNE)"),
    "group_by_window": ("key_func, reduce_func, window_size", ""),
    "parallel_interleave": (
        "map_func, cycle_length, block_length, sloppy, buffer_output_elements, "
        "prefetch_input_elements",
        "",
    ),
    "shuffle_and_repeat": ("buffer_size, count, seed", ""),
    "map_and_batch": (
        "map_func, batch_size, num_parallel_batches, drop_remainder, num_parallel_calls",
        "",
    ),
}


def _transformation(call: Call) -> Value:
    return call.handle("Transformation")


for _name, (_parameters, _text) in _TRANSFORMATIONS.items():
    _today = None if _name.startswith("batch") else f"tf.data.experimental.{_name}"
    rule.call(
        f"tf.contrib.data.{_name}",
        f"tf.data.experimental.{_name}",
        parameters=_parameters,
        reference=_today,
    )(_transformation)


@_method("apply")
def apply(call: Call) -> Value:
    given, layout = _first(call) or NONE, layout_of(call.receiver, call)
    if not isinstance(given, Handle) or given.kind != "Transformation":
        result = call.invoke(given, call.receiver or NONE)
        return dataset(call, layout_of(result, call), result)
    made = given.call
    captured: list[Node] = []
    if made["map_func"]:
        result, captured = _apply(call, made["map_func"])
        layout = layout_of(result, call, True)
    if made["key_func"]:
        _, captured = _apply(call, made["key_func"])
        result, more = _apply(call, made["reduce_func"], windows=True)
        layout, captured = layout_of(result, call), captured + more
    text = _TRANSFORMATIONS[made.name.rpartition(".")[2]][1]
    if text and call.contains(made.site):
        call.bound = made.bound
        call.replace(f"{{self}}.{text}")
        made.remove()
    return dataset(call, layout, *captured, *made.inputs())


@rule.attribute("Tensor.output_types", "Tensor.output_shapes", "Tensor.element_spec")
def description(call: Call) -> Value:
    assert call.receiver
    call.inspect(call.receiver, "shape")
    if not call.name.endswith("spec"):
        call.replace(f"support.element_{call.name.rpartition('_')[2]}({{self}})")
    return described(call, layout_of(call.receiver, call))


@rule.support({f"tf.data.get_output_{w}": f"element_{w}" for w in ("types", "shapes")})
def describe(call: Call) -> Value:
    given = call["dataset_or_iterator"] or NONE
    call.inspect(given, "shape")
    layout = given.layout if isinstance(given, Node) else getattr(given, "info", {}).get("layout")
    return described(call, UNSURE if layout is None else layout)
