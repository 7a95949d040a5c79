"""A last look at new text, so that a fault of ours becomes a refusal rather than a broken file."""

from __future__ import annotations

import builtins
import os
import symtable
import warnings
from collections.abc import Iterator
from functools import lru_cache

from tf2migrate.analysis.trace import Refusal
from tf2migrate.findings import Span
from tf2migrate.source import SourceFile


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)


@lru_cache(maxsize=128)  # Programs that share a module often give it the same text.
def _undefined_names(text: str, path: str) -> set[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        top = symtable.symtable(text, path, "exec")
    symbols = [
        symbol
        for table in _tables(top)
        for symbol in table.get_symbols()
        if table is top or symbol.is_global()
    ]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    return {s.get_name() for s in symbols if s.is_referenced()} - bound - set(dir(builtins))


def validate(source: SourceFile, text: str) -> None:
    try:
        if missing := _undefined_names(text, source.path):
            missing = missing - _undefined_names(source.text, source.path)
    except SyntaxError as error:
        problem, line = f"would not be valid Python ({error.msg})", 1
    else:
        if not missing or "import *" in text:
            return
        name = min(missing)
        line = next((n for n, row in enumerate(source.lines, 1) if name in row), 1)
        problem = f"would leave `{name}` undefined, as code outside the steps still uses it"
    if os.environ.get("TF2MIGRATE_TRACEBACK"):
        problem += f":\n{text}\n"
    raise Refusal(
        Span(source.path, line, 1, line, 1),
        f"The rewrite of this file {problem}, so it was not written. Please report this.",
        "unsupported",
    )
