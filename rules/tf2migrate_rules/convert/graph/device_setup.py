"""Sets devices up before the first op, where TF2 needs it. TF1 did so at the first session."""

import ast
from dataclasses import dataclass

from tf2migrate.rule import (
    Action,
    Const,
    Frame,
    Kind,
    Program,
    Site,
    Unknown,
    Value,
    View,
    conflict,
    is_path,
    options,
)
from tf2migrate_rules.convert.graph.device_settings import COUNTS, GROWTH, OF_GPUS, Devices, Setting
from tf2migrate_rules.convert.graph.session_options import rule

# These leave TF2's runtime asleep.
_BEFORE_RUNTIME = tuple(
    f"tf.{name}"
    for name in "app. flags. logging. gfile. io.gfile. ConfigProto GPUOptions Run Graph disable_ "
    "reset_default_graph get_default_graph set_random_seed contrib.training.HParams examples. "
    "contrib.learn.datasets. placeholder get_logger".split()
)
_PURE = ("str", "int", "float", "bool", "len", "map", "min", "max", "join", "split", "format")
_CUDA = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


@dataclass(eq=False)
class _Session:
    """Where TF1 read a configuration, and the statement before which TF2 must know it."""

    site: Site
    settings: list[Setting]
    first_op: Site
    anchor: Action


def _root(frame: Frame) -> Frame:
    return list(frame.stack())[-1]


def _is_real(action: Action) -> bool:
    """Calls that no entry makes hang from a statement that is not in the source."""
    return action.statement in action.frame.source.parents


def _origin(site: Site) -> object:
    outermost = list(site.action.chain())[-1]
    return _root(site.frame) if _is_real(outermost) else outermost


def _sessions(program: Program) -> list[_Session]:
    users = program.trace.state(Devices).users
    ops = [
        call.site
        for call in program.trace.calls
        if call.name.startswith(("tf.", "keras.")) and not call.name.startswith(_BEFORE_RUNTIME)
        if isinstance(call.site.node, ast.Call)
        if getattr(call.result, "kind", "") not in ("Initializer", "Regularizer")
    ]
    found = []
    for site, _, settings in users:
        origin = _origin(site)
        earlier = (op for op in ops if not conflict(op.action.guards, site.action.guards))
        first = next((op for op in earlier if op.time < site.time and _origin(op) is origin), site)
        around = set(site.action.chain())
        # The innermost statement that holds the first op, and that the way to the session passes.
        beside = (
            action
            for action in first.action.chain()
            if any(action.parent is a.parent and action.frame is a.frame for a in around)
            if not program.editor(action.frame).is_elif(action.statement)
        )
        if anchor := next(filter(_is_real, beside), None):
            found.append(_Session(site, settings, first, anchor))
    return found


def _is_known_at(program: Program, node: ast.expr, action: Action, anchor: Action) -> bool:
    """Whether an expression of `action` would give the same value before `anchor`."""
    parts = list(ast.walk(node))
    called = (ast.unparse(part.func) for part in parts if isinstance(part, ast.Call))
    if not all(name.rpartition(".")[2] in _PURE for name in called):
        return False
    reads = [r for r in program.trace.reads_at(parts) if action.start < r.site.time < action.end]
    for read in reads:
        cell, is_name = read.write.cell, isinstance(read.site.node, ast.Name)
        if is_name and cell.owner is not anchor.frame.scope:
            is_hidden = cell.name in (anchor.frame.scope.local_names or ())
            if is_hidden or cell.owner is not anchor.frame.scope.module():
                return False
        later = cell.writes_between(anchor.start, read.site.time)
        if any(isinstance(getattr(w.target, "ctx", None), ast.Store) or is_name for w in later):
            return False
    return True


def _text(program: Program, node: ast.expr | None, action: Action, anchor: Action) -> str | None:
    if node and _is_known_at(program, node, action, anchor):
        return ast.unparse(node)
    return None


def _literal(value: Value | None) -> str | None:
    return repr(value.value) if isinstance(value, Const) and not value.setting else None


def _tests(program: Program, action: Action, session: _Session) -> list[str] | None:
    """The tests that decide whether a statement runs before the session, if they can move."""
    open_forks = set(action.guards) - set(session.site.action.guards)
    tests: list[str] = []
    chain = list(action.chain())
    for inner, outer in zip(chain, chain[1:], strict=False):
        forks = open_forks & set(inner.guards) - set(outer.guards)
        if len(forks) == 1 and isinstance(outer.statement, ast.If) and outer.frame is inner.frame:
            if not (test := _text(program, outer.statement.test, outer, session.anchor)):
                return None
            test = test if is_path(outer.statement.test) else f"({test})"
            tests.insert(0, test if inner.statement in outer.statement.body else f"not {test}")
            open_forks -= forks
    return None if open_forks else tests


def _value(program: Program, name: str, session: _Session) -> str | None:
    """The expression that a parameter has at the anchor; None if it has none there."""
    result, anchor = "None", session.anchor
    for setting in {s.site.node: s for s in session.settings if s.name == name}.values():
        action = setting.site.action
        if conflict(action.guards, session.site.action.guards):
            continue
        text = _text(program, setting.node, action, anchor) or _literal(setting.value)
        tests = _tests(program, action, session)
        if name == GROWTH and text == "True" and tests is None:
            tests = []  # Taking memory bit by bit harms no other path.
        if not text or tests is None:
            return None
        result = f"{text} if {' and '.join(tests)} else {result}" if tests else text
    return result


def _disagree(name: str, first: _Session, second: _Session, values: list[str | None]) -> bool:
    """Whether two sessions of one process, or two that share a setup, want different things."""
    if values[0] == values[1] or name == GROWTH and "None" in values:
        return False
    in_one_run = _origin(first.site) is _origin(second.site) and not conflict(
        first.site.action.guards, second.site.action.guards
    )
    if in_one_run and name in OF_GPUS and values[1] == "None":  # The first one's stayed in force.
        return second.site.time < first.site.time
    return in_one_run or first.anchor.statement is second.anchor.statement


def _report(program: Program, setting: Setting, reason: str) -> None:
    name = setting.name.replace("cpu_", "device_").replace("gpu_count", "device_count")
    message = (
        f"The converted program ignores {name if ' ' in name else f'`{name}`'}: {reason}. Set it "
        "with `tf.config` before TensorFlow's first op."
    )
    program.report(setting.site.frame, setting.node or setting.site.node, message, Kind.MANUAL)


def _arguments(program: Program, session: _Session, sessions: list[_Session]) -> dict[str, str]:
    arguments = {}
    is_import = isinstance(session.anchor.statement, ast.Import | ast.ImportFrom)
    for name in dict.fromkeys(setting.name for setting in session.settings):
        value, span = _value(program, name, session), session.first_op.span
        rivals = (
            _disagree(name, session, other, [value, _value(program, name, other)])
            for other in sessions
        )
        if name not in (*OF_GPUS, *COUNTS.values()):
            reason = "they are not written out"
        elif not value or is_import and (name, value) != (GROWTH, "True"):
            reason = f"its value is not known yet at the first op ({span.path}:{span.line})"
        elif any(rivals):
            reason = "TF2 has one setting for the process, and another session differs"
        else:
            arguments[name] = value
            continue
        for setting in (setting for setting in session.settings if setting.name == name):
            _report(program, setting, reason)
    return {name: value for name, value in arguments.items() if value not in ("None", "False")}


def _environment_parts(statement: ast.stmt) -> list[ast.expr]:
    """The expressions of a statement that chooses GPUs through the environment."""
    match statement:
        case ast.Assign([ast.Subscript(_, ast.Constant(str(name))) as target], value):
            return [target, value] if name.startswith(_CUDA) else []
        case ast.Expr(ast.Call(ast.Attribute(owner, "setdefault" | "update" | "putenv")) as call):
            given = [owner, *call.args, *(keyword.value for keyword in call.keywords)]
            return given if any(name in ast.unparse(call) for name in _CUDA) else []
    return []


def _move_environment(program: Program, session: _Session) -> None:
    """TF1 read CUDA's variables at its first session."""
    anchor = session.anchor
    for action in program.trace.actions:
        statement = action.statement
        if not anchor.start < action.start < session.site.time:
            continue
        if not (parts := _environment_parts(statement)):
            continue
        editor, tests = program.editor(action.frame), _tests(program, action, session)
        if statement in editor.statements or conflict(action.guards, session.site.action.guards):
            continue
        if action.start < session.first_op.time and not session.settings:
            continue
        can_move = action.frame.source is anchor.frame.source and tests is not None
        if can_move and all(_is_known_at(program, part, action, anchor) for part in parts):
            lines = editor.unchanged(statement, View())
            if tests:
                lines = [f"if {' and '.join(tests)}:", *(editor.indent + line for line in lines)]
            editor.insert(anchor.statement, lines.copy, before=True)
            editor.remove(statement)
        else:
            span = anchor.frame.source.span(anchor.statement)
            message = (
                "This comes too late for TF2, which looks for GPUs at its first op. Set it before "
                f"{span.path}:{span.line}."
            )
            program.report(action.frame, statement, message, Kind.MANUAL)


@rule.check
def set_up_devices(program: Program) -> None:
    trace = program.trace
    sets_environment = any(name in s.text for s in trace.sources.values() for name in _CUDA)
    if trace.facts.to_simplify or not (trace.state(Devices).settings or sets_environment):
        return
    sessions, findings = _sessions(program), len(program.findings)
    calls: dict[ast.stmt, tuple[Action, dict[str, str]]] = {}
    wanted: dict[_Session, dict[str, str]] = {}
    for session in sessions:
        earlier = [other for other in sessions if _is_after(session, other)]
        if sets_environment and not earlier:
            _move_environment(program, session)
        anchor = session.anchor
        if isinstance(anchor.statement, ast.Import | ast.ImportFrom):
            anchor = next(a for a in session.first_op.action.chain() if not a.frame.function)
        wanted[session] = _arguments(program, session, sessions)
        if not any(wanted[session].items() <= wanted[other].items() for other in earlier):
            calls.setdefault(anchor.statement, (anchor, {}))[1].update(wanted[session])
    for anchor, arguments in calls.values():
        if arguments:
            editor = program.editor(anchor.frame)
            given = [f"{name}={value}" for name, value in arguments.items()]
            lines = editor.bracketed(editor.code("support.configure_devices("), given)
            editor.insert(anchor.statement, lines.copy, before=True)
    configs = [config for _, config, _ in trace.state(Devices).users]
    if not sessions or any(isinstance(o, Unknown) for c in configs if c for o in options(c)):
        used = {setting.site.node for session in sessions for setting in session.settings}
        for setting in (s for s in trace.state(Devices).settings if s.site.node not in used):
            _report(program, setting, "the analysis sees no session that takes it")
    program.findings[findings:] = dict.fromkeys(program.findings[findings:])


def _is_after(session: _Session, other: _Session) -> bool:
    """Whether `other` has surely started before, or is an earlier turn of the same line."""
    first, second = other.site, session.site
    if first.time >= second.time or _origin(first) is not _origin(second):
        return False
    if [site.node for site in first.callers()] == [site.node for site in second.callers()]:
        return True
    return set(first.action.guards) <= set(second.action.guards)
