"""Which loops AutoGraph turns into one graph loop, whose Python body runs only once."""

from tf2migrate.analysis.graph import Node, Trait
from tf2migrate.analysis.values import Value

# Other functions may give a list of tensors, as `tf.unstack` does, and Python loops over that.
_ONE_TENSOR = "range linspace constant convert_to_tensor cast transpose reshape stack".split()
_DATASET_METHODS = "batch padded_batch shuffle map filter take skip repeat cache prefetch".split()


def is_surely_tensor(value: Value) -> bool:
    if not isinstance(value, Node) or value.has(Trait.STRUCTURED):
        return False
    if value.eager.is_array or value.eager.is_opaque or value.eager.is_guessed:
        return False
    is_operator = "." not in value.symbol and bool(value.inputs)
    return not is_operator or any(map(is_surely_tensor, value.inputs))


def is_iterated_in_graph(value: Value) -> bool:
    """Whether `for item in value` goes through a tensor or a dataset."""
    if not isinstance(value, Node):
        return False
    if value.symbol in _DATASET_METHODS:
        return is_iterated_in_graph(value.inputs[0])
    return value.symbol.removeprefix("tf.") in _ONE_TENSOR or value.symbol.startswith(
        ("tf.data.", "tf.random.")
    )
