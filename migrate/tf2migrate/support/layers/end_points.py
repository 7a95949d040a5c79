"""The collections in which slim's layers list their outputs and their variables."""

import collections
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.variables.store import store


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    """Add `outputs` to one or several collections under a name, and return it."""
    for key in dict.fromkeys(tf.nest.flatten(collections) if collections else ()):
        store.add_to_collection(key, outputs)
        store.add_to_collection(f"{key}/aliases", alias.removesuffix("/"))
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> Any:
    """The outputs that were collected, by their names."""
    aliases = store.get_collection(f"{collection}/aliases")
    named = list(zip(aliases, store.get_collection(collection), strict=True))
    cleared = max(store.get_collection(f"{collection}/cleared"), default=0)
    if clear_collection:
        store.add_to_collection(f"{collection}/cleared", len(named))
    return collections.OrderedDict(named[cleared:])


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    """The last size of a shape, which must be known."""
    size: int | None = tf.TensorShape(shape).with_rank_at_least(min_rank).as_list()[-1]
    if size is None:
        raise ValueError(f"the last dimension of {shape} must be known")
    return size


def _keys_for(variables_collections: Any, name: str) -> list[str]:
    """A layer takes one list of collections for all its variables, or a dict of such lists."""
    given = variables_collections
    return list((given.get(name) if isinstance(given, dict) else given) or ())


def _in_collections(variable: Any, variables_collections: Any, name: str) -> None:
    """Add `variable` to those of the collections that lack it."""

    def add(key: str) -> None:
        if not any(member is variable for member in store.get_collection(key)):
            store.add_to_collection(key, variable)

    if keys := _keys_for(variables_collections, name):
        once(lambda: list(map(add, keys)))
