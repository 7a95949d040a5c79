"""Makes a `tf.function` of the statements in a loop that lead from the tape to the update."""

import ast

from tf2migrate.rule import (
    GAP,
    Action,
    EagerProgram,
    Frame,
    Node,
    Read,
    Unknown,
    View,
    Write,
    indented,
    options,
)
from tf2migrate_rules.repair import places

_TAKES_ANY_TYPE = ("gather", "embedding_lookup", "cast", "one_hot")
_LEAVING = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.Global, ast.Nonlocal)


def extract_step(program: EagerProgram, frame: Frame) -> bool:
    """Whether a step could be cut out. Where not, the loop runs eagerly, which is only slower."""
    if not (found := _ends(program, frame)):
        return False
    first, last = found
    editor, trace = program.editor(frame), program.trace
    siblings = editor.siblings(first.statement)
    body = siblings[siblings.index(first.statement) : siblings.index(last.statement) + 1]
    turns = [a for a in trace.actions if a.statement in body and a.frame is frame]
    loop = [a for a in places.loops_around(first) if a.frame is frame][-1]

    def is_inside(time: int) -> bool:
        return any(action.start < time < action.end for action in turns)

    if any(isinstance(node, _LEAVING) for statement in body for node in ast.walk(statement)):
        return False
    if any(is_inside(s.time) for s in (*(e.site for e in trace.events), *trace.side_effects)):
        return False
    inputs: dict[str, None] = {}
    outputs: dict[str, None] = {}
    for read in trace.reads:
        origins = list(read.write.origins())
        if not is_inside(read.site.time):
            for write in (w for w in origins if is_inside(w.time)):
                if not (name := _name_in(frame, write)) or not _is_tensor(read):
                    return False
                outputs[name] = None
        elif any(not is_inside(w.time) and w.time > loop.start for w in origins):
            if read.write.cell.owner is not frame.scope or not _can_be_passed(program, read, turns):
                return False
            inputs[read.write.cell.name] = None
        elif len(origins) > 1 and len({is_inside(write.time) for write in origins}) > 1:
            return False  # State that one step leaves for the next.
    name = places.unused_name(editor, frame, "train_step")
    lines = editor.block(body, View()) + [f"return {', '.join(outputs)}"] * bool(outputs)
    call = f"{name}({', '.join(inputs)})"
    definition = [editor.code("@tf.function"), f"def {call}:", *indented(lines, editor.indent)]
    editor.insert(loop.statement, lambda: [GAP, *definition, GAP], before=True)
    for statement in body:
        editor.remove(statement)
    editor.rewrite(body[0], lambda _: [f"{', '.join(outputs)} = {call}" if outputs else call])
    return True


def _ends(program: EagerProgram, frame: Frame) -> tuple[Action, Action] | None:
    """The statements of a loop in `frame` that open the first tape and apply its gradients."""
    for gradient in program.trace.gradients:
        if not gradient.tape or not gradient.tape.entries:
            continue
        chain = [a for a in gradient.tape.entries[0].chain() if a.frame is frame]
        loops = [a for a in chain if isinstance(a.statement, ast.For | ast.While)]
        first = next((a for a in chain if loops and a.parent is loops[0]), None)
        uses = [u for u in program.trace.applications() if u.site.time > gradient.site.time]
        last = places.beside(uses[0].site.action, first) if first and uses else None
        if first and last and last.statement in program.editor(frame).siblings(first.statement):
            return first, last
    return None


def _name_in(frame: Frame, write: Write) -> str | None:
    if write.cell.owner is frame.scope:
        return write.cell.name
    is_own = frame.receiver is not None and write.cell.owner is frame.receiver
    return f"self.{write.cell.name}" if is_own and "self" in places.local_names(frame) else None


def _is_tensor(read: Read) -> bool:
    return all(isinstance(option, Node) for option in options(read.value))


def _can_be_passed(program: EagerProgram, read: Read, turns: list[Action]) -> bool:
    """An array becomes a tensor on the way in, so the step may only use it as one."""
    if _is_tensor(read):
        return True
    if not isinstance(read.value, Unknown) or not read.value.array:
        return False
    calls = {frame.caller.node for frame in program.trace.frames if frame.caller}
    for other in program.trace.reads:
        if other.value is read.value and any(places.during(turn, other.site) for turn in turns):
            user = program.editor(other.site.frame).parents.get(other.site.node)
            is_op = isinstance(user, ast.Call) and ast.unparse(user.func).endswith(_TAKES_ANY_TYPE)
            if not is_op and user not in calls:
                return False
    return True
