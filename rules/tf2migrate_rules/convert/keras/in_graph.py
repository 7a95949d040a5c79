"""For rules about Keras' parts on the tensors of a TF1 graph."""

import re

from tf2migrate.rule import Call, Trait, Value

_MODEL = re.compile(
    r"((keras|models|layers)\.|keras.* import .*\b)(Sequential|Input|load_model|applications)\b"
)


def as_it_is(call: Call) -> Value:
    """A call that Keras 3 takes over, and the analysis does not follow."""
    if call.consume(*(argument.value for argument in call.arguments)):
        result = call.tensor(Trait.STRUCTURED | Trait.VARYING)
        call.forbid_graph_values(result, call.name)
        return result
    call.acts()
    return call.opaque()


def is_in_graph(call: Call) -> bool:
    """Whether the program builds a graph, and no model from Keras' own symbolic tensors."""
    if not call.builds_graph or call.is_dry_run:
        return False
    sources = (call.site.frame.source, *call.trace.sources.values())
    return not any("keras" in source.text and _MODEL.search(source.text) for source in sources)


def check_training(call: Call, is_given: bool) -> None:
    if call.trace.facts.in_keras_training and not is_given:
        raise call.refuse("Keras passed `training` on from the layer around this. Pass it here.")
