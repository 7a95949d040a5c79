"""The session and the default graph around a Keras model."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.graph.device_settings import COUNTS, OF_GPUS
from tf2migrate_rules.convert.keras.backend import GRAPH_ADVICE
from tf2migrate_rules.convert.keras.calls import literal, text_of
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.things import Thing, made_by

rule = Rule(
    "keras-session",
    "Keras 3 needs no session or graph. The settings for devices carry over.",
    """
    This applies where only Keras uses the session.
    `_make_predict_function` and `with graph.as_default()`, which threads needed, go.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            settings = tf.ConfigProto()
            settings.gpu_options.allow_growth = True
            tf.keras.backend.set_session(tf.Session(config=settings))
            layer = tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=1)
            model = tf.keras.Sequential([layer])
            graph = tf.get_default_graph()
            with graph.as_default():
                print(model.predict_on_batch(np.ones((1, 1))))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import configure_devices

            configure_devices(allow_growth=True)
            layer = tf.keras.layers.Dense(1, kernel_initializer="ones", input_dim=1)
            model = tf.keras.Sequential([layer])
            print(model.predict_on_batch(np.ones((1, 1))))
            """,
        )
    ],
)

_THINGS = (Thing.SESSION, Thing.GRAPH, Thing.SETTINGS)
_IDLE = ("set_session", "reset_default_graph", "disable_eager_execution", "disable_v2_behavior")
_PRIVATE = "_make_predict_function _make_train_function _make_test_function"
_INITIALIZER = re.compile(
    r"\S*(variables_initializer|initialize_all_variables|tables_initializer)\(\)"
)
_LOADING = {"load_weights", "set_weights", "load_model", "applications"}


def _is_session_thing(program: KerasProgram, node: ast.AST) -> bool:
    return isinstance(node, ast.expr) and program.flow.may_be(node, *_THINGS)


def _last_name(program: KerasProgram, call: ast.Call) -> str:
    names = (name for name in program.dotted(call.func) if name.startswith(("tensorflow", "keras")))
    return next(names, "").rpartition(".")[2]


def _is_idle(program: KerasProgram, statement: ast.stmt) -> bool:
    """Whether a statement only makes, keeps, hands over, initializes or closes a session."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, method), given)) if _is_session_thing(
            program, owner
        ):
            is_start = method == "run" and all(
                _INITIALIZER.fullmatch(ast.unparse(a)) for a in given
            )
            return is_start or method in ("close", "finalize", "as_default")
        case ast.Expr(ast.Call() as call):
            return _last_name(program, call) in _IDLE or _is_made(program, call)
        case ast.Assign([ast.Attribute(owner)]) if program.flow.may_be(owner, Thing.SETTINGS):
            return True
    return False


def _is_made(program: KerasProgram, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and any(
        made_by(n) in _THINGS for n in program.dotted(node.func)
    )


def _settings(program: KerasProgram, statement: ast.AST) -> Iterator[tuple[str | None, ast.expr]]:
    found = [
        (k.arg, k.value)
        for n in ast.walk(statement)
        if _is_made(program, n)
        for k in getattr(n, "keywords", ())
    ]
    if isinstance(statement, ast.Assign) and isinstance(
        target := statement.targets[0], ast.Attribute
    ):
        found += [(target.attr, statement.value)] * program.flow.may_be(
            target.value, Thing.SETTINGS
        )
    for name, value in found:
        if name == "device_count" and isinstance(value, ast.Dict):
            kinds = (COUNTS.get(str(literal(key))) for key in value.keys)
            yield from (pair for pair in zip(kinds, value.values, strict=True) if pair[0])
        elif name == "device_count":
            program.refuse(value, "Give `device_count` to `ConfigProto`, written out as a dict.")
        elif name in OF_GPUS:
            yield name, value


def _carry_settings(program: KerasProgram, parts: list[ast.AST]) -> None:
    """The settings of one block become one call, where the last of them stood."""
    blocks: dict[ast.stmt, list[tuple[ast.stmt, str | None, ast.expr]]] = {}
    for part in parts:
        statement = (editor := program.editor(part)).statement_of(part)
        for name, value in _settings(program, part):
            blocks.setdefault(editor.siblings(statement)[0], []).append((statement, name, value))
    for found in blocks.values():
        found.sort(key=lambda each: each[0].lineno)
        _configure(program, found[-1][0], {name: value for _, name, value in found})


def _configure(
    program: KerasProgram, place: ast.stmt, settings: dict[str | None, ast.expr]
) -> None:
    template = f"support.configure_devices({', '.join(f'{name}={{}}' for name in settings)})"
    editor = program.editor(place)
    text = text_of(editor, template, *settings.values())
    editor.insert(place, lambda: editor.to_lines(text(), place), before=True)


@keras_check(rule, order=10)
def take_out(program: KerasProgram) -> None:
    for _, member in program.model_methods(_PRIVATE):
        if isinstance(statement := program.editor(member).statement_of(member), ast.Expr):
            program.remove(statement)
            program.report(statement)
    idle = [s for s in (*program.all(ast.Expr), *program.all(ast.Assign)) if _is_idle(program, s)]
    inside = {node for statement in idle for node in ast.walk(statement)}
    used = (n for n in program.all(ast.Attribute) if _is_session_thing(program, n.value))
    kept = [
        n for n in used if n not in inside and n.attr not in ("as_default", "graph", "gpu_options")
    ]
    if kept or program.words & {"eval"} and _evaluates(program):
        for call, _ in program.calls(r"backend\.set_session"):
            message = f"Keras shares this session with the program's runs. {GRAPH_ADVICE}"
            program.refuse(call.node, message)
        return  # The program runs ops of its own, which is for the analysis to judge.
    for statement in idle:
        if ".run(" in ast.unparse(statement) and _LOADING & (program.words | _called(program)):
            advice = "Keras makes its own starting values, so take it out."
            program.refuse(statement, f"This may overwrite weights that were loaded. {advice}")
        program.remove(statement)
        program.report(statement)
    parts: list[ast.AST] = list(idle)
    for block in program.all(ast.With):
        for item in (each for each in block.items if _is_session_thing(program, each.context_expr)):
            parts.append(item)
            program.editor(block).drop_item(item)
            program.gone.update(ast.walk(item))
            program.report(item.context_expr)
    _carry_settings(program, [*parts, *_take_out_values(program)])


def _evaluates(program: KerasProgram) -> bool:
    members = (node for node in program.all(ast.Attribute) if node.attr == "eval")
    return any(not program.dotted(member) for member in members)


def _called(program: KerasProgram) -> set[str]:
    return {
        part for names in program.mentions.values() for _, name in names for part in name.split(".")
    }


def _take_out_values(program: KerasProgram) -> Iterator[ast.AST]:
    """Last first, since a session's settings are only unused once the session has gone."""
    for statement in reversed([s for s in program.all(ast.Assign) if _is_made(program, s.value)]):
        targets = set(map(ast.unparse, statement.targets))
        names = {text.rpartition(".")[2] for text in targets}
        reads = (
            n
            for n in (*program.all(ast.Name), *program.all(ast.Attribute))
            if isinstance(getattr(n, "ctx", None), ast.Load)
        )
        is_imported = any(alias.name in names for alias in program.all(ast.alias))
        if not is_imported and not any(
            ast.unparse(n).rpartition(".")[2] in names
            for n in reads
            if _is_session_thing(program, n)
        ):
            yield statement
            program.remove(statement)
            program.report(statement)
    for call in program.all(ast.Call):
        if _is_made(program, call):
            yield call
            program.replace(call, "None")
            program.gone.update(ast.walk(call))
            program.report(call)


@keras_check(rule, order=10)
def take_out_phase(program: KerasProgram) -> None:
    """A fixed phase changes nothing where the program only does what that phase is for."""
    trains = any(word.startswith(("fit", "train_on", "get_updates")) for word in program.words)
    tests = any(
        word.startswith(("predict", "evaluate", "validation", "test_on", "function"))
        for word in program.words
    )
    for call, _ in program.calls(r"backend\.set_learning_phase"):
        phase, statement = call.constant("value"), program.parent(call.node)
        if isinstance(statement, ast.Expr) and phase in (0, 1) and not (tests if phase else trains):
            program.remove(statement)
            program.report(statement)
        else:
            advice = "Pass `training=` where the layers are called, and take it out."
            program.refuse(call.node, f"Keras 3 has no global learning phase. {advice}")
