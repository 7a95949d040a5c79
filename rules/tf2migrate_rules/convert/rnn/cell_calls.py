"""Follows the cells that a call runs, the program's own included."""

from collections.abc import Iterator

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Container,
    Handle,
    Instance,
    Items,
    Node,
    Role,
    Trait,
    Value,
    ancestors,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.layers.layer_calls import through
from tf2migrate_rules.convert.variables.store_use import uses_store

RULE = "rnn"
PAIR = ("c", "h")
PUBLIC, CONTRIB = "tf.nn.rnn_cell", "tf.contrib.rnn"
LSTMS = (
    f"{PUBLIC}.BasicLSTMCell",
    f"{PUBLIC}.LSTMCell",
    "tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell",
    *(f"{CONTRIB}.{kind}Cell" for kind in ("LayerNormBasicLSTM", "LSTMBlock", "NAS")),
    *(f"{CONTRIB}.Conv{axes}LSTMCell" for axes in ("", "1D", "2D", "3D")),
)


def state_of(call: Call, cell: Value | None, like: list[Value | None]) -> Value:
    """New tensors in the structure of a cell's state, where that is known."""
    found = _structure(call, cell.call, like) if isinstance(cell, Handle) else None
    return found or call.tensor(Trait.STRUCTURED, like)


def _structure(call: Call, made: Call, like: list[Value | None]) -> Value | None:
    as_tuple = made.constant("state_is_tuple", True)
    if not isinstance(as_tuple, bool) or made["attention_mechanism"] or made["attn_length"]:
        return None
    if made["cell"]:
        return state_of(call, made["cell"], like)
    if as_tuple and made.name in LSTMS:
        return call.tuple_of((call.tensor(inputs=like), call.tensor(inputs=like)), PAIR)
    if as_tuple and (cells := made["cells"]):
        items = call.items(cells)
        known = tuple(state_of(call, each, like) for each in items.known)
        rest = items.rest and state_of(call, items.rest, like)
        return call.tuple_of(Items(known, rest))
    return call.tensor(inputs=like)


def bind_constructor(call: Call, parameters: str) -> None:
    """Name the arguments of `super().__init__(...)`, or of `Base.__init__(self, ...)`."""
    if call.receiver:
        call.bind(parameters)
    else:
        call.receiver = call.bind(f"instance, {parameters}")["instance"]


def _parts(call: Call, cell: Value | None) -> Iterator[Value]:
    """A cell, and all the cells that it wraps."""
    given = options(cell) if cell else ()
    # A flag may also pick a list of cells, for a branch that takes such.
    for option in [each for each in given if not isinstance(each, Container)] or given:
        yield option
        if isinstance(option, Handle):
            made = option.call
            for inner in call.items(made["cells"]).every() if made["cells"] else [made["cell"]]:
                yield from _parts(call, inner)


def own_method(call: Call, cell: Value, name: str) -> Value | None:
    """A method that the user's own class defines."""
    classes = cell.of.ancestry if isinstance(cell, Instance) and cell.of else []
    defined = any(name in base.scope.cells for base in classes if hasattr(base, "scope"))
    return call.get_attribute(cell, name) if defined else None


def cell_output(call: Call, *cells: Value | None, traits: Trait = Trait.NONE) -> Node:
    """What running `cells` gives, after following whatever code of the user's they call."""
    uses_store(call)
    parts = [part for cell in cells for part in _parts(call, cell) if part != NONE]
    made = [part.call for part in parts if isinstance(part, Handle)]
    drops = any(m.name.endswith("DropoutWrapper") or m["dropout_keep_prob"] for m in made)
    start = call.tensor(Trait.VARYING | (Trait.RANDOM if drops else Trait.NONE))
    results: list[Value] = [through(call, m["activation"], start) for m in made]
    for part in parts:
        if isinstance(part, Instance):
            state = call.tensor(Trait.STRUCTURED, [start])
            results.append(call.invoke(part, start, state))
        elif isinstance(part, Handle) and "follow" in part.info:
            results += part.info["follow"](call, start)
        elif not isinstance(part, Handle) and not call.is_dry_run:
            raise call.refuse(
                "This cell is not one of TF1's own. Use one of `tf.nn.rnn_cell`, or a subclass "
                "of `RNNCell` in this project."
            )
    for seeded in (m for m in made if m["seed"]):
        # The planner tells apart the steps that draw from one seed.
        call.bound["seed"] = Argument(seeded.bound["seed"].value)
    return call.tensor(traits, [start, *results])


def follow_build(call: Call, build: Value) -> None:
    """A `build` that keeps tensors runs again at each call, so it must give the same each time."""
    trace = call.trace
    calls, writes = len(trace.calls), len(trace.writes)
    call.invoke(build, call.handle("Shape"))
    own = (write for write in trace.writes[writes:] if write.cell.owner is call.receiver)
    kept = [node for write in own for node in nodes_in(write.value) if node.role is Role.TENSOR]
    draws = [node.site for node in ancestors(kept) if node.has(Trait.RANDOM)]
    for site in (*draws, *(made.site for made in trace.calls[calls:] if kept and made.does_setup)):
        raise site.refuse(
            "This `build` keeps tensors, and also draws or makes a `tf.Variable`. Make variables "
            "with `add_variable`, and draw outside the cell.",
            RULE,
        )
