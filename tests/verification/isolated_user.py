"""Verifies programs on request, as whichever user and on whatever system it is started.

A request is a line of JSON. One interpreter with TF1's behaviour runs both sides.
"""

import json
import sys
from pathlib import Path

from tf2migrate.verification import sandbox
from tf2migrate.verification.judge import judge
from tf2migrate.verification.program import NoRecording, Program, Settings
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.workspace import Tree

ALL_METHODS = sandbox.METHODS


def answer(runner, original, converted, method, compare):
    sandbox.METHODS = (method,) if method else ALL_METHODS
    before, after = (Tree.locate(Path(path), "main.py") for path in (original, converted))
    program = Program("original", before, after, runner, Settings())
    if compare:
        result = judge(program, Program("converted", after, before, runner, Settings()))
        return {"verdict": result.verdict, "summary": result.summary}
    try:
        error = program.record().header["error"]
    except NoRecording as cause:
        return {"error": str(cause)}
    changes = {
        change.name: change.content and change.content.read_text(errors="replace")
        for change in program.changes
    }
    return {"error": error, "changes": changes}


if __name__ == "__main__":
    with Runner(sys.argv[1], as_tf1=True) as runner:
        for line in sys.stdin:
            print(json.dumps(answer(runner, **json.loads(line))), flush=True)
