"""Refreshes the rules' examples, and records what they print on real TF 1.15.

    TF1_PYTHON=/path/to/tf1/bin/python python tools/examples.py [RULE_FILE...]

Each `after` becomes what `convert` makes of its `before` today; one that is None stays None. Only
programs that are new or have changed are run, and only those need TF1_PYTHON.
"""

import ast
import json
import os
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from rules.recorded import EXAMPLES, PROGRAMS, RECORDING, key_of, read_recording  # noqa: E402
from running import Failed, Refused, convert, output_of  # noqa: E402
from tf2migrate.rule import Example  # noqa: E402

WIDTH, LONG_LINES = 100, b"  # noqa: E501"


def literal(program, margin):
    text = program.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    return f'"""\n{textwrap.indent(text, margin)}{margin}"""'


def after_nodes(tree):
    """The `before` text and the `after` expression of each example, last first."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: -node.lineno):
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        are_texts = all(isinstance(getattr(node, "value", None), str) for node in given)
        if ast.unparse(call.func) == "Example" and len(given) == 2 and are_texts:
            yield Example(given[0].value).before, given[1]


def refresh(path):
    """Rewrite one rule file, and return how many of its examples do not convert."""
    old = path.read_bytes()
    lines, failures = old.splitlines(keepends=True), 0
    for before, node in after_nodes(ast.parse(old)):
        try:
            after = convert(before)["main.py"]
        except Refused as refusal:
            failures += 1
            print(f"{path.name}:{node.lineno}: {refusal}")
            continue
        first, last = lines[node.lineno - 1], lines[node.end_lineno - 1]
        margin = " " * (len(first) - len(first.lstrip()))
        text = literal(after, margin)
        ending = last[node.end_col_offset :].replace(LONG_LINES, b"").rstrip()
        ending += LONG_LINES * (max(map(len, text.splitlines())) > WIDTH) + b"\n"
        new = first[: node.col_offset] + text.encode() + ending
        lines[node.lineno - 1 : node.end_lineno] = [new]
    if b"".join(lines) != old:
        path.write_bytes(b"".join(lines))
    return failures


def printed_on_tf1(name, program):
    if not os.environ.get("TF1_PYTHON"):
        sys.exit(f"{name} is new or has changed. Set TF1_PYTHON to record what it prints.")
    try:
        return output_of(program, tf1=True)
    except Failed as failure:
        print(f"{name} does not run on TF 1.15: {str(failure).strip().splitlines()[-1]}")
        return None


def record():
    known = read_recording() if RECORDING.exists() else {}
    programs = PROGRAMS | {
        name: example.before for name, (_, example) in EXAMPLES.items() if example.after is not None
    }
    printed = {}
    for name, program in programs.items():
        key = key_of(program)
        printed[key] = known[key] if key in known else printed_on_tf1(name, program)
    RECORDING.write_text(json.dumps({"format": 1, "printed": printed}, indent=1) + "\n")


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]] or sorted(ROOT.glob("rules/**/*.py"))
    unconverted = sum(map(refresh, paths))
    record()
    sys.exit(bool(unconverted))
