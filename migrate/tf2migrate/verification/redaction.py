"""Keeps the secret-looking parts of a program's arguments out of all that is shown or stored.

Each is replaced by `${NAME}`, where NAME is the environment variable that an emitted test reads.
"""

import dataclasses
import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from tf2migrate.verification.result import VerificationError

_T = TypeVar("_T")
_PREFIX = "TF2MIGRATE_SECRET_"
_REFERENCE = re.compile(rf"\$\{{({_PREFIX}\w+)\}}")

# These match names in lower case, with `_` between the words.
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase|code)|secret|credential|(^|_)(pass|pwd?|pat|auth|authorization|cookie"
    r"|creds|sig|signature|bearer|jwt)\d*$|token\d*$|^key$"
    r"|(api|access|private|auth|licen[cs]e|account|client|app|subscription|encryption)_?key"
)
_HARMLESS_NAME = re.compile(
    r"_(file|path|dir|env|len|length|size)$|^(use|no|num|n|max|min)_"
    r"|(pad|padding|unk|unknown|oov|[bes]os|go|start|end|stop|mask|cls|sep|special|per)_?token$"
    r"|(forward|backward|single|one|two|multi|first|second|low|high|band)_pass$"
)
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{16,}")
_OPTION = re.compile(r"(?:--?|\+*)(?P<name>[A-Za-z][\w.-]*)=(?P<value>.*)", re.S)
_FLAG = re.compile(r"--?(?P<name>[A-Za-z][\w.-]*)")
_NEXT_FLAG = re.compile(r"--[A-Za-z][\w.-]*(=.*)?|-[A-Za-z]", re.S)
# Inside an argument: JSON, a query string, a header, `a=1,b=2`.
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[A-Za-z][\w.-]*)["']?\s*[=:]\s*(?:(?:Bearer|Basic|Token)\s+)?"""
    r"""(?=(?P<value>"[^"]*"|'[^']*'|[^\s,;&}"']+))"""
)
_SHAPES = (
    ("password", r"://[^\s/:@]*:([^\s/]+|[^\s@]+)@"),
    ("password", r"(?:^|=)[\w.-]+:([^\s/]+)@[\w.-]"),
    ("token", r"https?://([^\s/:@]+):?@"),
    ("token", r"\bBearer\s+([\w.+/=~-]+)"),
    ("token", r"\b((?:gh[opsur]_|github_pat_|glpat-|xox[abeprs]-|AIza|[rs]k_live_)[\w-]{10,})"),
    ("token", r"\b(hf_[A-Za-z0-9]{20,}|sk-[\w-]{16,}|A[KS]IA[A-Z0-9]{16})"),
    ("token", r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    ("webhook", r"(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]+)"),
)
_NOT_SECRETS = ("", "true", "false", "none", "null")
_SHORTEST_INSIDE_A_WORD = 6
_LONG_TEXT, _SHORTEST_CUT_OFF = 100, 4  # Only a long message is ever shortened.
# Fields that code reads, and that no argument gets into.
_STRUCTURE = frozenset(
    "cwd dtype ending entry files kind method path phase role rule side site".split()
)


class Secrets:
    def __init__(self, args: Sequence[str]) -> None:
        self._references: dict[str, str] = {}
        for name, value in _find(args):
            if value.lower() not in _NOT_SECRETS and not _REFERENCE.search(value):
                self._references.setdefault(value, self._new_reference(name))
        self._spellings = {
            spelling: reference
            for value, reference in self._references.items()
            for spelling in _spellings(value)
        } | self._references
        longest_first = sorted(self._spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join([_REFERENCE.pattern, *map(_pattern, longest_first)]))

    def hide(self, text: str) -> str:
        """Also where a secret is quoted or escaped, or is cut off by the end of the text."""
        text = self._pattern.sub(lambda found: self._spellings.get(found[0], found[0]), text)
        for value, reference in self._references.items() if len(text) >= _LONG_TEXT else ():
            for length in range(len(value) - 1, _SHORTEST_CUT_OFF - 1, -1):
                if text.endswith(value[:length]):
                    return text[:-length] + reference
        return text

    def hide_in(self, data: _T) -> _T:
        """A copy of a result or of JSON data, with `hide` applied to its texts."""
        return self._hide_in(data) if self._references else data

    def _hide_in(self, data: Any) -> Any:
        if type(data) is str:
            return self.hide(data)
        if type(data) in (list, tuple):
            return type(data)(map(self._hide_in, data))
        if isinstance(data, dict):
            return {k: v if k in _STRUCTURE else self._hide_in(v) for k, v in data.items()}
        if dataclasses.is_dataclass(data) and not isinstance(data, type):
            fields = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
            return dataclasses.replace(data, **self._hide_in(fields))
        return data

    def _new_reference(self, name: str) -> str:
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        references = (f"${{{_PREFIX}{name.upper()}{suffix}}}" for suffix in suffixes)
        return next(each for each in references if each not in self._references.values())


def reveal(args: Sequence[str]) -> tuple[str, ...]:
    """The arguments, with each hidden secret taken from its environment variable."""
    names = dict.fromkeys(name for arg in args for name in _REFERENCE.findall(arg))
    if missing := [name for name in names if not os.environ.get(name)]:
        raise VerificationError(
            "The program's arguments held a secret, which was not stored. Put it in the "
            f"environment: {', '.join(missing)}."
        )
    return tuple(_REFERENCE.sub(lambda found: os.environ[found[1]], arg) for arg in args)


def _find(args: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each secret, after a name for it."""
    for previous, arg in zip(["", *args], args, strict=False):
        named = [(m["name"], m["value"].strip("\"'")) for m in _SETTING.finditer(arg)]
        if (flag := _FLAG.fullmatch(previous)) and not _NEXT_FLAG.fullmatch(arg):
            named.insert(0, (flag["name"], arg))
        if option := _OPTION.fullmatch(arg):
            named.insert(0, (option["name"], option["value"]))
        whole = None
        for name, value in named:
            name = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name, flags=re.ASCII).lower()
            if _is_secret(name, value) and not (whole and value in whole):
                whole = whole or value
                yield name, value
        for name, shape in _SHAPES:
            yield from ((name, value) for value in re.findall(shape, arg))


def _is_secret(name: str, value: str) -> bool:
    if name.endswith(("key", "token")) and _RANDOM_LOOKING.fullmatch(value):
        return True
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _spellings(value: str) -> set[str]:
    raw = os.fsencode(value)
    escaped = {repr(value)[1:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]}
    return {*escaped, quote(raw, safe=""), quote_plus(raw), unquote(value)}


def _pattern(spelling: str) -> str:
    if len(spelling) >= _SHORTEST_INSIDE_A_WORD:
        return re.escape(spelling)
    return rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])"
