"""Judges the conversion of one program, and shrinks a program that fails."""

import ast
import builtins
import re
import traceback
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

from running import NUMBER, Failed, Refused, assert_same_numbers, convert, output_of
from tf2migrate.plan.planner import make_plan

TOLERANCE = 1e-3


def polished_up_to(style):
    """Hold polishing back, so that every program tests the plainer styles."""
    return mock.patch("tf2migrate.engine.attempt.make_plan", partial(make_plan, best=style))


@dataclass(frozen=True)
class Verdict:
    """`kind` is same, wrong, broken, refused, crash or invalid. Like failures share a `cause`."""

    kind: str
    cause: str = ""
    details: str = field(default="", compare=False)


def _last_error(text):
    errors = re.findall(r"^\s*(\w+(?:Error|Exception)\b.*)", text, re.MULTILINE)
    return _without_names(errors[-1] if errors else text.strip().splitlines()[-1])


def _without_names(message):
    return re.sub(r"`.*?`|'.*?'|\d+", "_", message)[:110]


def judge(files, run=True):
    """Without `run`, only crashes and refusals show."""
    try:
        converted = convert(files, ["main.py"])
    except Refused as refusal:
        causes = [finding for finding in refusal.findings if finding.kind == "manual"]
        return Verdict("refused", _without_names(causes[0].message), str(refusal))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Verdict("crash", f"{type(error).__name__} in {place.name}", traceback.format_exc())
    if not run:
        return Verdict("converted")
    try:
        expected = output_of(files, tf1=True)
    except Failed as error:
        return Verdict("invalid", _last_error(str(error)), str(error))
    if not NUMBER.search(expected):
        return Verdict("invalid", "prints no number")
    try:
        assert_same_numbers(expected, output_of(converted), TOLERANCE)
    except Failed as error:
        return Verdict("broken", _last_error(str(error)), str(error))
    except AssertionError as error:
        if output_of(files, tf1=True) != expected:
            return Verdict("invalid", "prints other numbers each time")
        return Verdict("wrong", details=str(error))
    return Verdict("same")


def shrink(files, verdict):
    """Drop statements, last first, for as long as the original runs and the verdict stays."""
    for path in files:
        for first, last in _statement_lines(files[path]):
            lines = files[path].splitlines(keepends=True)
            lines[first - 1 : last] = ["\n"] * (last - first + 1)
            smaller = files | {path: "".join(lines)}
            if smaller[path].split() != files[path].split() and _fails_alike(
                smaller, path, verdict
            ):
                files = smaller
    return {path: re.sub(r"\n\s*\n", "\n", text) for path, text in files.items()}


def _statement_lines(text):
    statements = [
        node
        for top in ast.parse(text).body
        if getattr(top, "name", "") != "show"
        for node in ast.walk(top)
        if isinstance(node, ast.stmt) and not isinstance(node, ast.Import)
    ]
    spans = {(node.lineno, node.end_lineno) for node in statements}
    return sorted(spans, key=lambda span: (-span[1], span[0]))


def _fails_alike(files, changed, verdict):
    if _has_unknown_names(files[changed]):
        return False
    if verdict.kind in ("wrong", "broken"):
        return judge(files) == verdict
    try:
        return judge(files, run=False) == verdict and output_of(files, tf1=True) is not None
    except Failed:
        return False


def _has_unknown_names(text):
    """A cheap test that saves most attempts a conversion and a run."""
    try:
        names = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)]
    except SyntaxError:
        return True
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    declared = set(re.findall(r"\w+", " ".join(re.findall(r"\b(?:def|class|import) .*", text))))
    known = bound | declared | set(dir(builtins))
    return "import *" not in text and any(name.id not in known for name in names)
