"""Chooses the scripts that are converted along with those asked for, since they share modules."""

import ast
from collections.abc import Collection
from functools import cache

from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.engine.attempt import Converter, Outcome
from tf2migrate.source import SourceError

MOST_TAKEN_ALONG = 8  # Each costs as much as an entry.


class Companions:
    def __init__(self, converter: Converter, entries: list[str], scripts: list[str]) -> None:
        self.converter, self.programs = converter, converter.programs
        self.entries, self.scripts = entries, scripts
        self.files = {path for entry in entries for path in self.programs.files(entry)}
        self._is_bystander = cache(lambda script: _is_bystander(converter, script, self.files))

    def using(self, changing: set[str]) -> tuple[list[str], list[str]]:
        """Those to take along because some files change, and those that are too many to try."""
        users = [s for s in self.scripts if not changing.isdisjoint(self.programs.files(s))]
        outside = [script for script in users if script not in self.files]
        untried = outside if len(outside) > MOST_TAKEN_ALONG else []
        return [s for s in users if s not in untried and not self._is_bystander(s)], untried

    def at_first_try(self) -> dict[str, Outcome]:
        """The outcomes of a joint conversion, where it would come to one anyway."""
        programs = self.programs
        taken, _ = self.using({p for p in self.files if programs.outline(p).uses_tensorflow})
        group = [*self.entries, *taken]
        is_tied = taken and (programs.imports_script(self.entries) or programs.share_model(group))
        return self.converter.at_first_try(group) if is_tied else {}


def _is_bystander(converter: Converter, script: str, converted: Collection[str]) -> bool:
    """Whether it works with any form of the `converted` files, since it never comes to a graph."""
    programs, trace = converter.programs, Trace()
    own = [path for path in programs.files(script) if path == script or path not in converted]
    if any(programs.outline(path).uses_tensorflow for path in own):
        return False
    interpreter = Interpreter(converter.catalog(True), programs.project.load, trace)
    try:
        interpreter.run(script, programs.finder(script))
    except (Refusal, SourceError, RecursionError):
        return False
    is_dynamic = any(ast.unparse(site.node) != "locals()" for site in trace.facts.dynamic_code)
    return not (trace.nodes or trace.runs or trace.facts.to_simplify or is_dynamic)
