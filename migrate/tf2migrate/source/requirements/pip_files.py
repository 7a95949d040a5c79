"""pip's requirements and constraints files, and setup.cfg, which also have one item to a line."""

import re
from collections.abc import Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tf2migrate.source.errors import SourceError
from tf2migrate.source.pins import Need, parse_need
from tf2migrate.source.requirements.document import Declared, Document, Listing

_CONTINUED = re.compile(r"\\(\r\n?|\n)")
_LINE = re.compile(r"[^\s#][^\r\n]*|#[^\r\n]*")
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[ \t=]*['\"]?([^'\"]+)")
_HASH = re.compile(r"\s*--hash[= ]\S+|--require-hashes")
_SECTION = re.compile(r"^\[([^\]]+)\](.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_OPTION = re.compile(r"^(\w[\w.-]*)[ \t]*[=:](.*(?:\n(?![^\s#;]).*)*)", re.MULTILINE)


def python_need(versions: str) -> Need:
    try:
        return Need("python", SpecifierSet(versions))
    except InvalidSpecifier:
        return Need("python", is_valid=False)


def read_pip_line(document: Document, line: str, start: int) -> tuple[Need, int] | None:
    """The requirement in a line of pip's format, and where it ends. Notes includes and hashes."""
    line = re.split(r"(?:^|\s+)#", line)[0].rstrip()
    document.hashes += [(start + h.start(), start + h.end()) for h in _HASH.finditer(line)]
    if include := _INCLUDE.match(line):
        document.include(include[2], start + include.start(2), is_constraint="-c" in include[1])
        return None
    line = re.split(r"\s+--(?=\w)", line)[0]
    need = parse_need(re.sub(r"^(-e|--editable)[ =]*", "", line))
    return (need, start + len(line)) if need else None


class _LineItems(Document):
    def _declare(self, listing: Listing, need: Need, start: int, end: int, last: int) -> None:
        """`last` is where the options that follow it end."""

        def replace(needs: Sequence[Need]) -> None:
            texts = [str(each) for each in needs]
            options = _HASH.sub("", _without_continuations(self.text[end:last]))
            self.replace_lines(start, last, [texts[0] + options, *texts[1:]] if texts else [])

        listing.items.append(Declared(need, self.span(start, end), replace))


def _without_continuations(text: str) -> str:
    """Of the same length, so that positions hold."""
    return _CONTINUED.sub(lambda found: " " * len(found[0]), text)


class PipFile(_LineItems):
    can_be_renamed = True

    def __init__(self, path: str, raw: bytes) -> None:
        super().__init__(path, raw)
        if "conda create --name" in self.text:
            raise SourceError.at(
                path,
                "This is conda's list of exact builds. Export it again from a new environment.",
            )
        self.listings.append(listing := Listing(is_main=True))
        for line in _LINE.finditer(_without_continuations(self.text)):
            if found := read_pip_line(self, line[0], line.start()):
                self._declare(listing, found[0], line.start(), found[1], line.end())


class SetupCfg(_LineItems):
    def __init__(self, path: str, raw: bytes) -> None:
        super().__init__(path, raw)
        lines = self.text.replace("\r", "\n")  # Of the same length, so that positions hold.
        for section in _SECTION.finditer(lines):
            for option in _OPTION.finditer(lines, *section.span(2)):
                key = option[1].lower().replace("-", "_")
                if section[1] == "options" and key == "python_requires":
                    self._read_python(*option.span(2))
                elif section[1] == "options.extras_require" or (
                    section[1] == "options" and "_require" in key
                ):
                    self._read_list(*option.span(2), is_main=key == "install_requires")

    def _read_python(self, start: int, end: int) -> None:
        if value := _LINE.search(self.text, start, end):
            item = Declared(
                python_need(value[0]),
                self.span(*value.span()),
                lambda needs: self.splice(*value.span(), needs[0].versions_text),
            )
            self.listings.append(Listing([item], can_grow=False))

    def _read_list(self, start: int, end: int, *, is_main: bool) -> None:
        self.listings.append(listing := Listing(is_main=is_main))
        for line in _LINE.finditer(self.text, start, end):
            if line[0].startswith("file:"):
                for name in re.compile(r"[^\s,]+").finditer(
                    self.text, line.start() + 5, line.end()
                ):
                    self.include(name[0], name.start())
            elif not self.text[start : line.start()].strip(" \t"):
                self._read_beside_key(listing, line)
            elif found := read_pip_line(self, line[0], line.start()):
                self._declare(listing, found[0], line.start(), found[1], line.end())

    def _read_beside_key(self, listing: Listing, line: re.Match[str]) -> None:
        """On the key's own line a semicolon separates requirements, so they move below it."""
        texts = {i: [part.strip()] for i, part in enumerate(line[0].split(";")) if part.strip()}
        for index, (text,) in texts.items():

            def replace(needs: Sequence[Need], index: int = index) -> None:
                texts[index] = [str(need) for need in needs]
                lines = (f"{self.newline}    {text}" for part in texts.values() for text in part)
                self.splice(len(self.text[: line.start()].rstrip()), line.end(), "".join(lines))

            if need := parse_need(text):
                listing.items.append(Declared(need, self.span(*line.span()), replace))
