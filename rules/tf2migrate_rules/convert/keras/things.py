"""The kinds of Keras object, and which of them the library's names and members give."""

from enum import Enum, auto

from tf2migrate_rules.convert.keras import table


class Thing(Enum):
    MODEL = auto()
    LAYER = auto()
    OPTIMIZER = auto()
    CALLBACK = auto()
    TENSOR = auto()  # A symbolic one, between layers.
    VARIABLE = auto()
    SESSION = auto()
    GRAPH = auto()
    SETTINGS = auto()
    OBJECT = auto()  # Of one of the program's other classes.
    OTHER = auto()


_MODELS = "Model Sequential load_model model_from_json model_from_yaml clone_model".split()
_PLAIN_RESULTS = """int_shape ndim dtype eval get_value batch_get_value function count_params
is_keras_tensor is_sparse get_variable_shape""".split()
_MADE_BY = {
    **dict.fromkeys(("Session", "InteractiveSession", "get_session"), Thing.SESSION),
    **dict.fromkeys(("get_default_session",), Thing.SESSION),
    **dict.fromkeys(("Graph", "get_default_graph"), Thing.GRAPH),
    **dict.fromkeys(("ConfigProto", "GPUOptions"), Thing.SETTINGS),
}
OP_MODULES = ("backend.", "losses.", "metrics.", "activations.")
KERAS_MEMBERS: dict[tuple[object, str], Thing] = {
    **{
        (owner, name): Thing.TENSOR
        for owner in (Thing.MODEL, Thing.LAYER)
        for name in ("input", "inputs", "output", "outputs")
    },
    (Thing.MODEL, "layers"): Thing.LAYER,
    (Thing.LAYER, "layers"): Thing.LAYER,
    (Thing.MODEL, "optimizer"): Thing.OPTIMIZER,
    (Thing.CALLBACK, "model"): Thing.MODEL,
    (Thing.SESSION, "graph"): Thing.GRAPH,
    (Thing.SETTINGS, "gpu_options"): Thing.SETTINGS,
    (Thing.SETTINGS, "graph_options"): Thing.SETTINGS,
    (Thing.SETTINGS, "optimizer_options"): Thing.SETTINGS,
}
METHOD_RESULTS = {
    "get_layer": Thing.LAYER,
    "get_output_at": Thing.TENSOR,
    "get_input_at": Thing.TENSOR,
}


def made_by(dotted: str) -> Thing | None:
    """What calling a library's name gives, whatever the arguments."""
    last = dotted.rpartition(".")[2]
    if dotted.startswith(("tensorflow.", "keras.")) and last in _MADE_BY:
        return _MADE_BY[last]
    if dotted == "tf2_support.load_model":
        return Thing.MODEL
    if not (parts := table.split(dotted)):
        return None
    symbol = table.symbol_of(parts[1]) or parts[1]
    package, last = symbol.partition(".")[0], symbol.rpartition(".")[2]
    if last in ("Input", "placeholder"):
        return Thing.TENSOR
    if last in _MODELS or last == "multi_gpu_model":
        return Thing.MODEL
    if symbol == "backend.variable":
        return Thing.VARIABLE
    kinds = {"layers": Thing.LAYER, "optimizers": Thing.OPTIMIZER, "callbacks": Thing.CALLBACK}
    is_class = last[:1].isupper() and "schedules" not in symbol
    return (kinds | {"applications": Thing.MODEL}).get(package) if is_class else None


def is_op(callee: object) -> bool:
    """Whether a library's function gives a symbolic tensor for symbolic ones."""
    if not isinstance(callee, str):
        return False
    if parts := table.split(callee):
        symbol = table.symbol_of(parts[1]) or parts[1]
        is_plain = symbol.rpartition(".")[2] in _PLAIN_RESULTS
        return symbol.startswith((*OP_MODULES, "layers.", "ops.")) and not is_plain
    return callee.startswith("tensorflow.")
