"""A second gradient from a tape that gives only one."""

import ast

from tf2migrate.rule import EagerProgram, Example, Gradient, Kind, Rule, Tape
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-tape-used-twice",
    "A tape forgets what it recorded after one `gradient` call, unless it is persistent.",
    "The repair passes `persistent=True`.",
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            a, b = tf.Variable(2.0), tf.Variable(3.0)
            with tf.GradientTape() as tape:
                y = a * b
            print(float(tape.gradient(y, a)), float(tape.gradient(y, b)))
            """,
            """
            import tensorflow as tf

            a, b = tf.Variable(2.0), tf.Variable(3.0)
            with tf.GradientTape(persistent=True) as tape:
                y = a * b
            print(float(tape.gradient(y, a)), float(tape.gradient(y, b)))
            """,
        )
    ],
)

_PROBLEM = (
    "This asks the tape for a second gradient, which raises RuntimeError: a tape forgets what it "
    "recorded after the first."
)


def _follows(first: Gradient, second: Gradient, tape: Tape) -> bool:
    """Whether `second` surely comes after `first`, with nothing recorded in between."""
    if any(first.site.time < entry.start < second.site.time for entry in tape.entries):
        return False
    before, after = first.site.action.guards, second.site.action.guards
    if first.site.node is second.site.node and first.site.frame is second.site.frame:
        turns = [
            a for a in places.loops_around(first.site.action) if a.start > tape.entries[-1].start
        ]
        tests = [a for a in first.site.action.chain() if isinstance(a.statement, ast.If)]
        is_guarded = any(test.start > tape.entries[-1].start for test in tests)
        return (bool(turns) or first.site.action is second.site.action) and not is_guarded
    returns = (
        isinstance(first.site.action.statement, ast.Return)
        and first.site.action is not second.site.action
    )
    if returns and first.site.frame is second.site.frame:
        return False
    return after[: len(before)] == before or before[: len(after)] == after


@rule.eager_check(order=70)
def make_persistent(program: EagerProgram) -> None:
    latest: dict[Tape, Gradient] = {}
    for gradient in program.trace.gradients:
        tape, site = gradient.tape, gradient.site
        if not tape or tape.persistent or not tape.entries:
            continue
        first, latest[tape] = latest.get(tape), gradient
        if not first or not _follows(first, gradient, tape):
            continue
        updates = (use.site.time for use in program.trace.applications())
        if first.site.node is site.node and any(first.site.time < t < site.time for t in updates):
            if first.sources == gradient.sources:
                program.refuse(
                    site, _PROBLEM, "Open a new tape, and compute the loss, in each step."
                )
                continue
        call, editor = tape.site.node, program.editor(tape.site.frame)
        assert isinstance(call, ast.Call)
        if given := places.argument(call, 0, "persistent"):
            editor.replace(given, "True")
        else:
            places.append_argument(editor, call, "persistent=True")
        program.report(site.frame, site.node, f"{_PROBLEM} `convert` makes the tape persistent.")
        return
