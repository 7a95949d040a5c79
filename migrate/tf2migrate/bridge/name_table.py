"""Which names of TF 1.15 and Keras 2.2.4 the bridge has. tools/bridge_names writes the table."""

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TABLE = Path(__file__).with_name("names.json")
_SAME_AS_TOP = "tensorflow.compat.v1"


def entries(words: str) -> dict[str, str]:
    """ "a b=c" as {"a": "a", "b": "c"}."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


@functools.cache
def _targets(links: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {
        name: f"{other}.{there}".lstrip(".")
        for other, words in links
        for name, there in entries(words).items()
    }


@dataclass(frozen=True)
class Route:
    """How a dotted name is reached."""

    links: dict[str, str]  # The links on the way.
    end: str  # The module or member that it comes to, or the first name that is lacking.
    rest: list[str]  # The attributes that follow.
    is_found: bool


@dataclass
class NameTable:
    members: dict[str, str] = field(default_factory=dict)  # Of each module, links aside.
    links: dict[str, dict[str, str]] = field(default_factory=dict)  # The arguments of `link`.
    imports: dict[str, dict[str, str]] = field(default_factory=dict)  # Links by a plain `import`.
    lost_names: dict[str, str] = field(default_factory=dict)  # Of each module.
    lost_members: dict[str, str] = field(default_factory=dict)  # Of each class.
    lost_keywords: dict[str, str] = field(default_factory=dict)  # Of each function or method.
    positions: dict[str, int] = field(default_factory=dict)  # How many, if fewer than there were.

    def links_of(self, module: str) -> dict[str, str]:
        return _targets(tuple(self.links.get(module, {}).items()))

    def imports_of(self, module: str) -> dict[str, str]:
        """The modules that it imported for its own use, as `regularizers` did `K`."""
        return _targets(tuple(self.imports.get(module, {}).items()))

    def _as_tf1(self, name: str) -> str:
        """`tf2` is today's TensorFlow, and takes from TF1 what that lacks."""
        top, _, rest = name.partition(".")
        if top != "tf2":
            return name
        is_current = rest.partition(".")[0] in ("", *self.members.get("tf2", "").split())
        if is_current and not f"{rest}.".startswith("compat.v1."):
            return name
        return f"tensorflow.{rest}"

    def route(self, name: str) -> Route:
        module, *rest = self._as_tf1(name).split(".")
        links: dict[str, str] = {}
        while rest and module in self.members:
            word = rest.pop(0)
            path = f"{module}.{word}"
            if word.startswith("__"):
                return Route(links, path, rest, True)
            if path == _SAME_AS_TOP:
                path = "tensorflow"
            elif target := self._target(module, word):
                if path in links:
                    raise ValueError(f"The bridge's links lead from {path} back to it")
                links[path] = target
                path, *rest = *target.split("."), *rest
            elif path not in self.members and f" {word} " not in f" {self.members[module]} ":
                return Route(links, path, rest, False)
            module = path
        return Route(links, module, rest, True)

    def _target(self, module: str, word: str) -> str | None:
        linked = self.links_of(module).get(word) or self.imports_of(module).get(word)
        return linked or self._unhidden(module, word)

    def _unhidden(self, module: str, word: str) -> str | None:
        """Early releases put an underscore before the generated ops that they did not export."""
        is_hidden = ".ops.gen_" in module and word.startswith("_")
        if not is_hidden or f" {word} " in f" {self.members[module]} ":
            return None
        return plain if self.route(plain := f"{module}.{word[1:]}").is_found else None

    def inside(self, module: str) -> Iterator[str]:
        """The modules from `module` down. Private ones are reached by `import`, as a rule."""
        prefix = f"{module}."
        for path in self.members:
            if path == module or path.startswith(prefix):
                below = path.removeprefix(module).split(".")
                if module.startswith("keras") or not {"python", "core", "examples"} & {*below}:
                    yield path


@functools.cache
def name_table() -> NameTable:
    return NameTable(**json.loads(TABLE.read_text("utf-8")))
