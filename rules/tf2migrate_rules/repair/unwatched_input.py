"""A gradient with respect to a tensor that the tape does not watch."""

import ast

from tf2migrate.rule import (
    EagerProgram,
    Example,
    Flow,
    Kind,
    Node,
    Role,
    Rule,
    Tape,
    Trait,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-unwatched-input",
    "The tape does not watch this source, so its gradient is None.",
    """
    A tape follows trainable variables by itself. Any other tensor needs `tape.watch`, before the
    first op that uses it.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            x = tf.constant(3.0)
            with tf.GradientTape() as tape:
                y = x * x
            print(float(tape.gradient(y, x)))
            """,
            """
            import tensorflow as tf

            x = tf.constant(3.0)
            with tf.GradientTape() as tape:
                tape.watch(x)
                y = x * x
            print(float(tape.gradient(y, x)))
            """,
        )
    ],
)


def _is_followed(tape: Tape, node: Node) -> bool:
    if node.role is Role.VARIABLE:
        return node in tape.watched or (tape.watches_variables and not node.has(Trait.UNTRAINABLE))
    # The result of unknown code may be a variable, and one made under the tape may hide some.
    is_vague = node.eager.is_opaque or node.symbol in ("a model", "a layer")
    return node in tape.watched or bool(
        is_vague and (tape in node.eager.tapes or not _is_data(node))
    )


def _is_data(node: Node) -> bool:
    return node.symbol in ("a model", "a layer") or any(
        origin.symbol.startswith("tf.data.") for origin in ancestors([node])
    )


def unwatched(flow: Flow) -> list[Node]:
    tape = flow.tape
    assert tape
    found = []
    for source in flow.gradient.sources:
        users = [user for user in flow.reached if source in user.inputs]
        if not users or source.eager.is_array or source.eager.is_guessed:
            continue
        if source in tape.watched:
            if all(user.site.time < tape.watched[source] for user in users):
                found.append(source)
            continue
        behind = ancestors([source], lambda node: tape not in node.eager.tapes)
        if not any(_is_followed(tape, node) for node in behind):
            found.append(source)
    return found


@rule.eager_check(order=60)
def watch(program: EagerProgram) -> None:
    for flow in program.flows():
        if not (sources := unwatched(flow)):
            continue
        site = flow.gradient.site
        given = places.argument(site.node, 1, "sources", "source")
        listed = given.elts if isinstance(given, ast.List | ast.Tuple) else [given] if given else []
        missing = [e for e in listed if is_path(e) and set(_held(program, flow, e)) & set(sources)]
        shown = ", ".join(f"`{ast.unparse(e)}`" for e in missing or listed) or "this source"
        problem = (
            f"The tape does not watch {shown} when it is used, so the gradient is None. A tape "
            "only follows trainable variables by itself."
        )
        if missing and _insert_watch(program, flow, missing[0]):
            program.report(site.frame, site.node, f"{problem} `convert` adds `tape.watch`.")
            return
        program.refuse(site, problem, "Call `tape.watch` on it before the first op that uses it.")


def _held(program: EagerProgram, flow: Flow, source: ast.expr) -> list[Node]:
    reads = places.reads_in(program, source, flow.gradient.site.action)
    return nodes_in(reads[-1].value) if reads else []


def _insert_watch(program: EagerProgram, flow: Flow, source: ast.expr) -> bool:
    tape, site = flow.tape, flow.gradient.site
    assert tape
    entry, editor = tape.entries[0], program.editor(site.frame)
    name = places.tape_name(tape, entry)
    if not name or not places.means_the_same(source, site.frame, entry.frame):
        return False
    assert isinstance(entry.statement, ast.With)
    line, body = f"{name}.watch({ast.unparse(source)})", entry.statement.body
    latest = max(
        (r.write for r in places.reads_in(program, source, site.action)), key=lambda w: w.time
    )
    inner = next((a for a in latest.action.chain() if a.parent is entry), None)
    if latest.time > entry.start and not inner:
        return False
    position = body.index(inner.statement) + 1 if inner and latest.time > entry.start else 0
    if position == len(body) or ast.unparse(body[position]) == line:
        return False
    for statement in body[position:]:
        if ast.unparse(statement) == line:
            editor.remove(statement)
    if position:
        editor.insert(body[position - 1], lambda: [line])
    else:
        places.fill_tape(editor, entry, [line])
    return True
