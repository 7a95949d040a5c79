"""Parsers of `Example`s, whose dicts have the keys of the features that they were asked for."""

from dataclasses import replace

from tf2migrate.rule import Call, Container, Entry, Node, Trait, Value
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.ops import renames


def _dict_like(call: Call, features: Value | None, parsed: Node) -> Value:
    if not isinstance(features, Container) or features.kind != "dict":
        return parsed

    def part(entry: Entry) -> Entry:
        traits = Trait.STRUCTURED | (Trait.NONE if entry.certain else Trait.ANY_ITEM)
        return replace(entry, value=call.tensor(traits, [parsed]), spelt=(None,))

    return call.dict_of(list(map(part, entries_of(features))))


@renames.rule.call("tf.parse_example", reference="tf.io.parse_example")
@renames.rule.call("tf.parse_single_example", reference="tf.io.parse_single_example")
@renames.rule.call(
    "tf.parse_single_sequence_example", reference="tf.io.parse_single_sequence_example"
)
def parse(call: Call) -> Value:
    parsed = renames.any_symbol(call)
    if not isinstance(parsed, Node) or not call.builds_graph:
        return parsed
    if "features" in call.positional:
        return _dict_like(call, call["features"], parsed)
    halves = (call["context_features"], call["sequence_features"])
    return call.tuple_of(
        _dict_like(call, half, call.tensor(Trait.STRUCTURED, [parsed])) for half in halves
    )
