"""conda's environment files.

TensorFlow, and what must match it, moves to the `pip` list: conda's channels lag behind PyPI.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import yaml
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tf2migrate.source.errors import SourceError
from tf2migrate.source.pins import PYTHON, Need
from tf2migrate.source.requirements.document import Declared, Document, Listing
from tf2migrate.source.requirements.pip_files import read_pip_line

_SPEC = re.compile(r"(?P<channel>.*::)?(?P<name>[\w.-]+)\s*(?P<rest>.*)")
_VERSION = re.compile(r"(?P<operator>[<>!~=]*)\s*(?P<version>[\w.*+]+(?:\s*,\s*[<>!=]+[\w.*]+)*)")
_FROM_PIP = re.compile(r"tensorflow.*|tensorboard.*|keras.*|tf-.*")
# Only there for conda's own builds of TensorFlow 1 and of its Python.
_LEFTOVERS = re.compile(r"_tflow.*|cudatoolkit|cudnn|cupti|libprotobuf|numpy-base|python_abi")


class CondaFile(Document):
    can_be_renamed = True

    def __init__(self, path: str, raw: bytes) -> None:
        super().__init__(path, raw)
        self._conda, self._pip = Listing(is_main=True, is_conda=True), Listing(is_main=True)
        self.listings += [self._conda, self._pip]
        self._for_pip: list[Need] = []
        self._pip_nodes: list[yaml.Node] = []
        self._pip_key: yaml.Node | None = None
        try:
            top = yaml.compose(self.text, yaml.SafeLoader)
        except yaml.YAMLError as error:
            line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
            raise SourceError.at(path, "This is not valid YAML. Correct it.", line) from None
        self._nodes = self._list_under(top, "dependencies")
        for node in self._nodes:
            if isinstance(node, yaml.ScalarNode):
                self._read_conda(node)
            elif isinstance(node, yaml.MappingNode) and node.value[0][0].value == "pip":
                self._pip_key, self._pip_nodes = node, self._list_under(node, "pip")
        for node in self._pip_nodes:
            start, end = _extent(node)
            if found := read_pip_line(self, str(node.value), start + (self.text[start] in "'\"")):
                replace = partial(self._replace_pip, node)
                self._pip.items.append(Declared(found[0], self.span(start, end), replace))

    def _list_under(self, node: yaml.Node | None, key: str) -> list[yaml.Node]:
        for name, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if name.value == key and isinstance(value, yaml.SequenceNode):
                if value.flow_style:
                    message = f"Write `{key}` with one item to a line, so that it can be updated."
                    raise SourceError.at(self.path, message, value.start_mark.line + 1)
                return list(value.value)
        return []

    def _read_conda(self, node: yaml.ScalarNode) -> None:
        if not (spec := _SPEC.fullmatch(node.value)):
            return
        need = Need(spec["name"])
        version = _VERSION.match(spec["rest"])
        # A letter does not mean a pre-release here, as in OpenSSL's 1.0.2l. Such a bound goes.
        if version and not re.search("[a-z]", version["version"]):
            operator = version["operator"] if version["operator"].strip("=") else "=="
            with suppress(InvalidSpecifier):
                need = Need(need.name, SpecifierSet(operator + version["version"].rstrip(".*")))
        replace = partial(self._replace_conda, node, spec["channel"] or "", need)
        self._conda.items.append(Declared(need, self.span(*_extent(node)), replace))

    def _replace_conda(
        self, node: yaml.Node, channel: str, old: Need, needs: Sequence[Need]
    ) -> None:
        first, texts = needs[0] if needs else None, []
        if first and (_FROM_PIP.fullmatch(first.key) or first.key != old.key):
            self._for_pip.append(first)
        elif first and first.key == "python":
            texts = [node.value if first == old else f"python={PYTHON}"]
        elif first and not _LEFTOVERS.fullmatch(first.name):
            texts = [channel + str(first)]
        self._for_pip += needs[1:]
        if texts != [node.value]:
            self.replace_lines(*_extent(node), texts)

    def _replace_pip(self, node: yaml.Node, needs: Sequence[Need]) -> None:
        self.replace_lines(*_extent(node), [_scalar(need) for need in needs])

    def edited_text(self) -> str:
        if self._for_pip:
            self._add_to_pip([_scalar(need) for need in self._for_pip])
        return super().edited_text()

    def _add_to_pip(self, texts: list[str]) -> None:
        lead = self._lead(self._nodes[0])
        if self._pip_nodes:
            lines = [self._lead(self._pip_nodes[0]) + text for text in texts]
        else:
            lines = [f"  {lead}{text}" for text in texts]
        if self._pip_key is None:
            has_pip = any(item.need.key == "pip" for item in self._conda.items)
            lines = [f"{lead}pip"] * (not has_pip) + [f"{lead}pip:", *lines]
            _, place = self.line_around(*_extent(self._nodes[-1]))
        else:
            _, place = self.line_around(*[self._pip_key.start_mark.index] * 2)
        is_open = not super().edited_text().endswith(("\r", "\n")) and place == len(self.text)
        self.splice(place, place, self.newline * is_open + self.newline.join([*lines, ""]))
        self._for_pip = []

    def _lead(self, node: yaml.Node) -> str:
        start, _ = _extent(node)
        return self.text[self.line_around(start, start)[0] : start]


def _extent(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _scalar(need: Need) -> str:
    return yaml.safe_dump([str(need)], width=10**6).removeprefix("- ").rstrip()
