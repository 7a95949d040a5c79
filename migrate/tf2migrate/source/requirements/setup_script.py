"""setup.py, which is read and not run."""

import ast
import re
from collections.abc import Sequence

from tf2migrate.source.file import SourceFile
from tf2migrate.source.pins import Need, parse_need
from tf2migrate.source.requirements.document import Declared, Document, Listing, manual
from tf2migrate.source.requirements.pip_files import python_need

_ABOUT_REQUIREMENTS = re.compile(r"requi|depend|deps|reqs|extras", re.IGNORECASE)
_PINS_TENSORFLOW = re.compile(r"^\s*tensorflow([-_]\wpu)?\s*[=<~]", re.MULTILINE | re.IGNORECASE)
_SEQUENCES = (ast.List, ast.Tuple, ast.Set)


class SetupScript(Document):
    def __init__(self, path: str, raw: bytes) -> None:
        super().__init__(path, raw)
        self._source = SourceFile(path, raw)
        self.text = self._source.text
        lists: dict[ast.AST, Listing] = {}
        for node, parent in self._source.parents.items():
            if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
                continue
            if need := self._need(node, node.value):
                is_listed, names = isinstance(parent, _SEQUENCES), self._names_above(node)
                is_main = is_listed and not re.search("extra|test|setup_|dev|doc", names.lower())
                listing = Listing(is_main=is_main, can_grow=is_listed)
                lists.setdefault(parent if is_listed else node, listing).items.append(
                    self._declared(node, need, is_listed)
                )
            elif _PINS_TENSORFLOW.search(node.value):
                message = "This requirement is put together as the script runs. Update it by hand."
                self.doubts.append(manual(self._source.span(node), message))
        self.listings = list(lists.values())

    def _need(self, node: ast.Constant, text: str) -> Need | None:
        parent, names = self._source.parents[node], self._names_above(node)
        if names.lower().startswith("python_requires") and not self._is_key(node):
            return python_need(text)
        is_value = isinstance(parent, ast.Assign | ast.IfExp | ast.Return | ast.keyword | ast.Dict)
        is_added = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") == "append"
        is_listed = isinstance(parent, _SEQUENCES)
        if self._is_key(node) or "\n" in text or not (is_listed or is_value or is_added):
            return None
        if not (need := parse_need(text)):
            return None
        if (is_listed or is_added) and _ABOUT_REQUIREMENTS.search(names):
            return need
        # Elsewhere a bare name may be a keyword, or a module to look for.
        is_chosen = isinstance(parent, ast.Assign | ast.IfExp | ast.Return) and need.is_tensorflow
        is_pinned = need.versions and (is_listed or need.is_tied)
        return need if need.is_valid and (is_pinned or is_chosen) else None

    def _is_key(self, node: ast.AST) -> bool:
        return node in getattr(self._source.parents[node], "keys", ())

    def _names_above(self, node: ast.AST) -> str:
        """The keys, keywords and variables under which a value stands, the nearest first."""
        names: list[str] = []
        while not isinstance(node, ast.stmt):
            match parent := self._source.parents[node]:
                case ast.keyword(arg=str(name)):
                    names.append(name)
                case ast.Dict(keys=keys, values=values) if node in values:
                    names.append(str(getattr(keys[values.index(node)], "value", "")))
                case ast.Assign(targets=[target, *_]) | ast.AugAssign(target=target):
                    names.append(ast.unparse(target))
                case ast.AnnAssign(target=target) | ast.Call(func=ast.Attribute(value=target)):
                    names.append(ast.unparse(target))
            node = parent
        return " ".join(names)

    def _declared(self, node: ast.Constant, need: Need, is_listed: bool) -> Declared:
        span, lines = self._source.span(node), self._source.lines
        start = sum(map(len, lines[: span.line - 1])) + span.column - 1
        end = sum(map(len, lines[: span.end_line - 1])) + span.end_column - 1
        quote = self.text[end - 1]

        def literal(new: Need) -> str:
            text = new.versions_text if new.key == "python" else str(new)
            return repr(text) if quote in text or "\\" in text else f"{quote}{text}{quote}"

        def replace(needs: Sequence[Need]) -> None:
            first, last = self.line_around(start, end)
            indent, rest = self.text[first:start], self.text[end:last]
            if needs:
                separator = ", " if indent.strip() else f",\n{indent}"
                self.splice(start, end, separator.join(map(literal, needs)))
            elif not is_listed:
                self.splice(start, end, literal(Need("tensorflow")))  # Something must stand here.
            elif not indent.strip() and re.fullmatch(r"\s*,?\s*(#.*\s*)?", rest):
                self.splice(first, last, "")
            else:
                after = self.text[end:]
                self.splice(start, len(self.text) - len(re.sub(r"^\s*, *", "", after)), "")

        return Declared(need, self._source.span_in_file(span), replace)

    def encode(self, text: str) -> bytes:
        return self.raw if text == self.text else self._source.encode(text)
