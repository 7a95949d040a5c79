"""`tf.data` pipelines. A dataset is a node whose `layout` says how its elements are nested."""

from collections.abc import Callable
from typing import Any

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Const,
    Container,
    Entry,
    Example,
    Items,
    Node,
    Role,
    Rule,
    Trait,
    Unknown,
    Value,
    ancestors,
    nodes_in,
    options,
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

# A layout is DENSE, UNSURE, or a tuple or dict of layouts.
Layout = Any
DENSE, UNSURE = "dense", "unsure"

_TF1_ONLY = ("make_one_shot_iterator", "make_initializable", ".output_shapes", ".output_types")
_CLASSES = ("TextLineDataset", "TFRecordDataset", "FixedLengthRecordDataset")
_MAKERS = ("from_tensor_slices", "from_tensors", "from_generator", "range", "zip", "list_files")
rule.alias({f"tf.contrib.data.{name}": f"tf.data.{name}" for name in (*_CLASSES, "Dataset")})


def entries_of(value: Value | None) -> tuple[Entry, ...]:
    """The items of a dict."""
    content = value.content() if isinstance(value, Container) else Items()
    return () if isinstance(content, Items) else content.known


def layout_of(value: Value | None, call: Call, lists_nest: bool = False) -> Layout:
    """How tf.data nests `value`. It makes one tensor of a list, except where a function gave it."""
    if value is None or len(options(value)) > 1:
        found = [layout_of(option, call, lists_nest) for option in options(value)] if value else []
        return found[0] if found and all(other == found[0] for other in found) else UNSURE
    if isinstance(value, Node):
        return value.info.get("layout", UNSURE if value.has(Trait.STRUCTURED) else DENSE)
    if isinstance(value, Unknown):
        return DENSE if value.array else UNSURE
    if not isinstance(value, Container) or (value.kind == "list" and not lists_nest):
        return DENSE
    if value.kind == "dict":
        entries = entries_of(value)
        if not all(entry.certain and isinstance(entry.key, Const) for entry in entries):
            return UNSURE
        return {entry.key: layout_of(entry.value, call) for entry in entries}
    items = call.items(value)
    if items.rest or value.fields:
        return UNSURE
    return tuple(layout_of(item, call) for item in items.known)


def element(call: Call, layout: Layout, make: Callable[[Trait], Node]) -> Value:
    """Tensors from `make`, nested as `layout` says."""
    if isinstance(layout, tuple):
        return call.tuple_of([element(call, part, make) for part in layout])
    if isinstance(layout, dict):
        return call.dict_of([Entry(k, element(call, v, make)) for k, v in layout.items()])
    return make(Trait.NONE if layout == DENSE else Trait.STRUCTURED)


def stays_in_setup(call: Call, node: Node | None = None) -> None:
    """Keep a call out of the code that steps run again, unless `node` changes with each step."""
    if call.state.in_pipeline or call.is_dry_run:
        return

    def decide() -> None:
        is_setup = node not in call.trace.facts.per_step
        call.does_setup = call.belongs_to_setup = is_setup
        is_replayed = any(_returns_elements(frame.result) for frame in call.site.frame.stack())
        call.splits_function = is_setup and not is_replayed
        if node:
            node.initial = node.inputs if is_setup else ()

    if call.builds_graph:
        call.later(decide)


def _returns_elements(result: Value | None) -> bool:
    """Steps call a function like this again, so it must remember its pipeline."""
    return any("iterator" in node.info for node in ancestors(nodes_in(result)))


def dataset(call: Call, layout: Layout, *more: Value | None) -> Node:
    given = (argument.value for argument in call.arguments)
    node = call.tensor(Trait.NO_GRADIENT, [call.receiver, *given, *more])
    node.info["layout"] = layout
    call.suggested_name = "dataset"
    stays_in_setup(call, node)
    return node


def is_dataset(value: Value | None) -> bool:
    return isinstance(value, Node) and "layout" in value.info


def _apply(call: Call, function: Value | None, windows: bool = False) -> tuple[Value, list[Node]]:
    """Follow a function over an element: its result, and what it takes from outside itself."""
    layout, start = layout_of(call.receiver, call), len(call.trace.nodes)
    given = element(call, layout, lambda traits: call.tensor(traits, ()))
    if windows:
        key, window = call.tensor(inputs=()), call.tensor(inputs=())
        window.info["layout"] = layout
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
        node.info["seeded"] = bool(call["seed"])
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
    if getattr(given, "kind", "") != "Transformation":
        result = call.invoke(given, call.receiver or NONE)
        return dataset(call, layout_of(result, call), result)
    made: Call = getattr(given, "info", {})["call"]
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
    return described(call, getattr(given, "info", {}).get("layout", UNSURE))


def described(call: Call, layout: Layout) -> Value:
    """Dtypes or shapes, nested as `layout` says."""
    if isinstance(layout, tuple):
        return call.tuple_of([described(call, part) for part in layout])
    if isinstance(layout, dict):
        return call.dict_of([Entry(k, described(call, v)) for k, v in layout.items()])
    return Unknown("a property of a dataset", array=layout == DENSE)
