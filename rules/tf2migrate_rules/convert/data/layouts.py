"""How the elements of a dataset or a queue nest, and the tensors that stand for one."""

from collections.abc import Callable
from typing import Any

from tf2migrate.rule import (
    Call,
    Const,
    Container,
    Entry,
    Items,
    Node,
    Trait,
    Unknown,
    Value,
    ancestors,
    nodes_in,
    options,
)

# A layout is DENSE, UNSURE, or a tuple or dict of layouts.
Layout = Any
DENSE, UNSURE = "dense", "unsure"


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
        usual = UNSURE if value.has(Trait.STRUCTURED) else DENSE
        return usual if value.layout is None else value.layout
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
    return any(node.iterator for node in ancestors(nodes_in(result)))


def dataset(call: Call, layout: Layout, *more: Value | None) -> Node:
    given = (argument.value for argument in call.arguments)
    node = call.tensor(Trait.NO_GRADIENT, [call.receiver, *given, *more])
    node.layout = layout
    call.suggested_name = "dataset"
    stays_in_setup(call, node)
    return node


def is_dataset(value: Value | None) -> bool:
    return isinstance(value, Node) and value.layout is not None


def described(call: Call, layout: Layout) -> Value:
    """Dtypes or shapes, nested as `layout` says."""
    if isinstance(layout, tuple):
        return call.tuple_of([described(call, part) for part in layout])
    if isinstance(layout, dict):
        return call.dict_of([Entry(k, described(call, v)) for k, v in layout.items()])
    return Unknown("a property of a dataset", array=layout == DENSE)
