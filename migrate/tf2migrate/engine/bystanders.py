"""Tells the scripts that import a model's modules only in passing, as through a package."""

import ast
from collections.abc import Collection

from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.trace import Refusal, Trace
from tf2migrate.engine.attempt import Converter
from tf2migrate.source import SourceError


def is_bystander(converter: Converter, script: str, converted: Collection[str]) -> bool:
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
