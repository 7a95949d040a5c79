"""pyproject.toml, in the standard form and in Poetry's, and Pipfile."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import tomlkit
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from tomlkit.exceptions import TOMLKitError

from tf2migrate.findings import Span
from tf2migrate.source.errors import SourceError
from tf2migrate.source.pins import PYTHON, Need, parse_need
from tf2migrate.source.requirements.document import Declared, Document, Listing
from tf2migrate.source.requirements.pip_files import python_need

# Where requirements stand. The first of each kind is always installed.
_ARRAYS = (
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "tool.pdm.dev-dependencies.*",
    "tool.uv.dev-dependencies",
)
_LIMITS = ("build-system.requires", "tool.uv.constraint-dependencies")
_POETRY = (
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies",
)
_PIPFILE = ("packages", "dev-packages")
_FILES = (
    "tool.setuptools.dynamic.dependencies.file",
    "tool.setuptools.dynamic.optional-dependencies.*.file",
)
_ADDRESSES = ("url", "git", "path", "file")


class TomlFile(Document):
    def __init__(self, path: str, raw: bytes) -> None:
        super().__init__(path, raw)
        try:
            self._toml = tomlkit.parse(self.text)
        except TOMLKitError as error:
            line = getattr(error, "line", 1)
            raise SourceError.at(path, f"This is not valid TOML: {error}.", line) from None
        for place in (*_ARRAYS, *_LIMITS):
            for array in self._at(place, list):
                items = list(self._array_items(array))
                self.listings.append(Listing(items, place == _ARRAYS[0], place in _ARRAYS))
        places = _POETRY if path.endswith(".toml") else _PIPFILE
        for place in places:
            for table in self._at(place, dict):
                items = [item for key in table if (item := self._table_item(table, key))]
                self.listings.append(Listing(items, place == places[0]))
        self._read_python("project", "requires-python")
        self._read_python("requires", "python_version")
        self._read_python("requires", "python_full_version")
        for names in (found for place in _FILES for found in self._at(place, list | str)):
            for name in [names] if isinstance(names, str) else names:
                self.include(str(name), self.text.find(str(name)))

    def _at(self, place: str, kind: Any) -> list[Any]:
        found: list[Any] = [self._toml]
        for key in place.split("."):
            tables = [table for table in found if isinstance(table, dict)]
            found = [table[name] for table in tables for name in table if key in ("*", name)]
        return [value for value in found if isinstance(value, kind)]

    def _find(self, pattern: str) -> Span:
        """tomlkit keeps no positions."""
        found = re.search(rf"^[^#\n]*?({pattern})", self.text, re.MULTILINE)
        return self.span(*found.span(1)) if found else self.span(0, 0)

    def _find_key(self, key: str) -> Span:
        return self._find(rf"(?<![\w-]){re.escape(key)}(?=['\"]?\s*=[^=])")

    def _array_items(self, array: Any) -> Iterator[Declared]:
        def replace(item: Any, needs: Sequence[Need]) -> None:
            index = next(index for index, other in enumerate(array) if other is item)
            if not needs:
                del array[index]
            for offset, need in enumerate(needs):
                new = tomlkit.string(str(need), literal='"' in str(need) and "'" not in str(need))
                if offset:
                    array.insert(index + offset, new)
                else:
                    array[index] = new

        for item in array:
            if isinstance(item, tomlkit.items.String) and (need := parse_need(str(item))):
                yield Declared(
                    need, self._find(re.escape(item.as_string())), partial(replace, item)
                )

    def _table_item(self, table: Any, key: str) -> Declared | None:
        try:
            need = _table_need(key, table[key])
        except (ValueError, TypeError):  # Such as alternatives, which PEP 440 cannot state.
            need = Need(key, is_valid=False)
        if not (need.is_valid or need.is_tied):
            return None
        return Declared(need, self._find_key(key), partial(self._replace_key, table, key, need))

    def _replace_key(self, table: Any, key: str, old: Need, needs: Sequence[Need]) -> None:
        value, first = table[key], needs[0] if needs else None
        if first and first != old:
            if first.key == "python" and "<" not in first.versions_text:
                first = Need(key, first.versions & "<4")  # Or Poetry rejects any `^3.x` package.
            if isinstance(value, dict):
                gone = [*_ADDRESSES * (not first.url), *("markers", "python") * (not first.marker)]
                for name in (*gone, *["extras"] * (first.extras != old.extras)):
                    value.pop(name, None)
                value["version"] = first.versions_text or "*"
                if first.extras:
                    value["extras"] = list(first.extras)
            else:
                value = first.versions_text or "*"
        if first and first.name == key:
            if value is not table[key]:
                table[key] = value
        else:
            del table[key]
            successor = first.name if first else "tensorflow" if old.is_tensorflow else None
            if first:
                table[first.name] = value
            for extra in self._at("tool.poetry.extras.*", list):
                if key in extra:
                    extra.remove(key)
                    extra.extend([successor] if successor and successor not in extra else [])
        for need in needs[1:]:
            table[need.name] = need.versions_text or "*"

    def _read_python(self, place: str, key: str) -> None:
        def replace(table: Any, needs: Sequence[Need]) -> None:
            if key == "requires-python":
                table[key] = needs[0].versions_text
            else:
                if key != "python_version":
                    del table[key]
                table["python_version"] = PYTHON

        for table in self._at(place, dict):
            if isinstance(value := table.get(key), str):
                need = python_need(value if key == "requires-python" else f"=={value}")
                item = Declared(need, self._find_key(key), partial(replace, table))
                self.listings.append(Listing([item], can_grow=False))

    def edited_text(self) -> str:
        text = self._toml.as_string()
        is_all_crlf = self.text.count("\r\n") == self.text.count("\n") > 0
        return re.sub(r"\r?\n", "\r\n", text) if is_all_crlf else text


def _table_need(name: str, value: Any) -> Need:
    details = value if isinstance(value, dict) else {"version": value}
    markers = [f"({details['markers']})"] if "markers" in details else []
    markers += [
        f'python_version {clause.operator} "{clause.version}"'
        for clause in sorted(_versions(details.get("python", "*")), key=str)
    ]
    marker = str(Marker(" and ".join(markers))) if markers else ""
    url = next((str(details[key]) for key in _ADDRESSES if key in details), "")
    extras = tuple(map(str, details.get("extras", ())))
    return Need(name, _versions(details.get("version", "*")), extras, marker, url)


def _versions(text: str) -> SpecifierSet:
    """Poetry's `^1.2`, `~1.2`, `1.2` and `*`, besides what PEP 440 has."""
    clauses = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*([^\s,]+)", text):
        if operator in ("^", "~"):
            release = Version(version).release
            nonzero = next((i for i, part in enumerate(release) if part), len(release) - 1)
            fixed = nonzero if operator == "^" else min(1, len(release) - 1)
            above = ".".join(map(str, (*release[:fixed], release[fixed] + 1)))
            clauses += [f">={version}", f"<{above}"]
        elif version != "*":
            clauses.append(f"{operator if operator.strip('=') else '=='}{version}")
    return SpecifierSet(",".join(clauses))
