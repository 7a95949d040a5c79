"""The names and signatures of the old releases and of Keras 3, from tools/keras_tables."""

import json
import pkgutil
import re
from enum import StrEnum
from functools import cache
from typing import Any

Parameters = dict[str, str]  # Name: the text of its default, or "".

_ROOTS = re.compile(
    r"(keras|tensorflow(?:\.python|\.contrib|\.compat\.v[12]|\.contrib\.keras\.(?:api|python))?"
    r"\.keras)(?:\.(?!(?:api|python)\.keras)(.+))?"
)
# Modules that Keras 2 only had under one name, and modules of old that had the same members.
_OTHER_NAMES = re.compile(r"(?<=^backend)\.(tensorflow_backend|common)|(?<=^callbacks)\.callbacks")


class Release(StrEnum):
    KERAS_2_2 = "2.2"  # Also 2.0 and 2.1, and the Keras 1 spellings that it still took.
    KERAS_2_3 = "2.3"
    TF_1 = "tf1"
    TF_2 = "tf2"  # Up to TF 2.15, and Keras 2.4 to 2.15.
    KERAS_3 = "3"

    @property
    def is_standalone(self) -> bool:
        return self in (Release.KERAS_2_2, Release.KERAS_2_3)

    @property
    def wording(self) -> str:
        titles = {"tf1": "the tf.keras of TF 1.15", "tf2": "the tf.keras of TF 2.0 to 2.15"}
        return titles.get(self, f"Keras {self}")


@cache
def tables() -> dict[str, dict[str, Any]]:
    return dict(json.loads(pkgutil.get_data("tf2migrate_rules", "data/keras.json") or b""))


@cache
def split(dotted: str) -> tuple[str, str] | None:
    """A dotted name's way to Keras, and its name within Keras."""
    found = _ROOTS.fullmatch(dotted)
    return (found[1], found[2] or "") if found else None


def _row(name: str) -> list[str]:
    names = tables()["names"]
    return str(names.get(_OTHER_NAMES.sub("", name)) or names.get(name, "")).split()


def symbol_of(name: str) -> str | None:
    """The one name under which the table knows a thing, such as layers.Conv2D."""
    return next(iter(_row(name)), None)


def releases_of(name: str) -> set[Release]:
    return set(map(Release, _row(name)[1:]))


def exists_today(root: str, name: str) -> bool:
    home = {"keras": "keras", "tensorflow.keras": "tf.keras"}.get(root)
    return bool(home) and (not name or home in tables()["today"].get(name, "").split())


def _entry(symbol: str) -> dict[str, Any]:
    return tables()["symbols"].get(symbol) or tables()["members"].get(symbol) or {"old": {}}


def is_module(name: str) -> bool:
    old = _entry(symbol_of(name) or "")["old"]
    return not name or bool(old) and all(each is None for each in old.values())


@cache
def names_today(symbol: str) -> list[str]:
    """What Keras 3 calls it, best first."""
    today = tables()["today"]
    aliases = (n for n, row in tables()["names"].items() if n in today and symbol_of(n) == symbol)
    return list(dict.fromkeys([now, *aliases])) if (now := _entry(symbol).get("now")) else []


def _parameters(texts: list[str] | None) -> Parameters:
    return dict(text.partition("=")[::2] for text in texts or ())


def old_parameters(symbol: str, release: Release) -> Parameters:
    """As the release had them, or else the first that has the symbol."""
    old = _entry(symbol)["old"]
    own = (texts for releases, texts in old.items() if release in releases.split())
    return _parameters(next(own, next(iter(old.values()), None)))


def new_parameters(symbol: str) -> Parameters:
    return _parameters(_entry(symbol).get("new"))


@cache
def removed_members(owner: str) -> frozenset[str]:
    members = tables()["members"]
    gone = (name for name in members if name.startswith(f"{owner}.") and "now" not in members[name])
    return frozenset(name.rpartition(".")[2] for name in gone)
