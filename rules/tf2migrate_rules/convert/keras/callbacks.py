"""Keras' callbacks, and the program's own."""

import ast
from collections.abc import Iterator

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras.calls import literal
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-callbacks",
    "Keras 3 gives this callback other logs, or has it act at other times.",
    """
    A monitored quantity gets the direction that its name implied. `restore_best_weights` acts only
    when the training was stopped early. The rate is logged as `learning_rate`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            tf.set_random_seed(0)
            print(tf.keras.callbacks.EarlyStopping("val_misses", patience=2).patience)
            """,
            """
            import tensorflow as tf

            tf.random.set_seed(0)
            print(tf.keras.callbacks.EarlyStopping("val_misses", patience=2, mode="min").patience)
            """,
        )
    ],
)

_GONE_KEYS = ("size", "batch", "samples", "batch_size", "do_validation", "metrics", "nb_epoch")


@keras_check(rule)
def mend_monitors(program: KerasProgram) -> None:
    for call, symbol in program.calls(r"callbacks\.(EarlyStopping|ReduceLROnPlateau)"):
        before, monitor = call.edits, call.constant("monitor", "loss")
        if call.constant("mode", "auto") == "auto" and not call.has_stars:
            if not isinstance(monitor, str) and (node := call["monitor"]):
                call.set("mode", "support.monitor_mode({})", node)
            elif str(monitor).removeprefix("val_") != "loss" and not program.is_from_2_11:
                call.set("mode", '"max"' if "acc" in str(monitor) else '"min"')
        if call.constant("restore_best_weights", False) and "Early" in symbol:
            program.redirect(call, "support.Keras2EarlyStopping")
        if call.edits != before:
            program.report(call.node)


def _lookups(program: KerasProgram) -> Iterator[tuple[str, ast.expr]]:
    yield from ((ast.unparse(node.value), node.slice) for node in program.all(ast.Subscript))
    for call in program.all(ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "get" and call.args:
            yield ast.unparse(call.func.value), call.args[0]


@keras_check(rule)
def mend_keys(program: KerasProgram) -> None:
    is_logged = any(program.uses(r"callbacks\.(ReduceLROnPlateau|LearningRateScheduler)"))
    own = list(program.classes(Thing.CALLBACK))
    for owner, key in _lookups(program) if is_logged or own else ():
        name = literal(key)
        if name == "lr" and is_logged and owner.endswith(("logs", "history")):
            program.replace(key, '"learning_rate"')
            program.report(key)
        elif name in _GONE_KEYS and owner in ("logs", "self.params"):
            if any(scope in own for scope in program.flow.enclosing(key)):
                advice = "Pass the value to the callback's constructor."
                program.refuse(key, f"Keras 3 no longer tells callbacks `{name}`. {advice}")


@keras_check(rule)
def mend_attributes(program: KerasProgram) -> None:
    members = list(program.members("model validation_data", Thing.CALLBACK))
    stored = {member.attr for member in members if isinstance(member.ctx, ast.Store)}
    for member in members:
        statement = program.parent(member)
        if member.attr == "validation_data" and member.attr not in stored:
            advice = "Pass the data to the callback's constructor."
            program.refuse(member, f"Keras 3's callbacks have no `validation_data`. {advice}")
        elif (
            member.attr == "model"
            and isinstance(statement, ast.Assign)
            and statement.targets == [member]
        ):
            base = program.spelling(member, "callbacks.Callback")
            program.restate(statement, base + ".set_model({}, {})", member.value, statement.value)
            program.report(statement)
