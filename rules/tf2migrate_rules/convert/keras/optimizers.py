"""Keras 2's optimizers, by class and by name."""

import ast
import re

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.calls import CallEdit, literal
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Parameters, Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-optimizers",
    "Keras 3's optimizer has other arguments, defaults or steps. The rewrite keeps the old ones.",
    """
    Keras 3's own class stays wherever it takes the same steps, with the old default rate. RMSprop,
    Adagrad and Nadam, and any optimizer with `decay`, come from the support file. Standalone Keras
    clipped by the norm of all gradients together, which is `global_clipnorm` today.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            model.compile(keras.optimizers.RMSprop(lr=0.1, decay=0.5), "mse")
            model.fit(np.ones((1, 1)), np.full((1, 1), 0.999), epochs=2, verbose=0)
            print(layer.get_weights()[0])
            """,
            """
            import numpy as np
            from tensorflow import keras
            from tf2_support import Keras2RMSprop

            layer = keras.layers.Dense(1, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            model.compile(Keras2RMSprop(learning_rate=0.1, decay=0.5), "mse")
            model.fit(np.ones((1, 1)), np.full((1, 1), 0.999), epochs=2, verbose=0)
            print(layer.get_weights()[0])
            """,
        )
    ],
)

_WITH_OLD_STEPS = {
    "SGD": "support.Keras2SGD",
    "Adam": "support.Keras2Adam",
    "Adamax": "support.Keras2Adamax",
    "Adadelta": "support.Keras2Adadelta",
    "RMSprop": "support.Keras2RMSprop",
    "Adagrad": "support.Keras2Adagrad",
    "Nadam": "support.Keras2Nadam",
}
_KINDS = {kind.lower(): kind for kind in _WITH_OLD_STEPS}
_CLASSES = rf"optimizers\.(legacy\.)?({'|'.join(_KINDS.values())})"
_OWN_STEPS = ("RMSprop", "Adagrad", "Nadam")
_OF_TF1 = {"AdamOptimizer": "Adam", "GradientDescentOptimizer": "SGD"}
_SPARSE = "Keras 3 also moves the rows of an `Embedding` that a batch does not use."


def _defaults(program: KerasProgram, kind: str, is_support: bool) -> Parameters:
    """The release's defaults that the new class lacks. The support file's are Keras 2.2's."""

    def named(parameters: Parameters) -> Parameters:
        return {"learning_rate" if name == "lr" else name: v for name, v in parameters.items()}

    symbol = f"optimizers.{kind}"
    old = named(table.old_parameters(symbol, program.release))
    new = table.new_parameters(symbol)
    if is_support and kind in _OWN_STEPS:
        new = named(table.old_parameters(symbol, Release.KERAS_2_2))
    wanted = ("learning_rate", "initial_accumulator_value")
    return {name: old[name] for name in wanted if name in old and old[name] != new.get(name)}


def _needs_support(program: KerasProgram, kind: str) -> bool:
    is_read = any(program.members("decay", Thing.OPTIMIZER))
    is_read |= kind == "Adam" and any(program.members("get_weights", Thing.OPTIMIZER))
    return is_read or (kind in _OWN_STEPS and not program.is_from_2_11)


def by_name(program: KerasProgram, node: ast.expr, kind: str) -> str | None:
    """A template for the optimizer that a string stood for, unless the string still does."""
    is_support = _needs_support(program, kind)
    given = ", ".join(map("=".join, _defaults(program, kind, is_support).items()))
    if is_support:
        return f"{_WITH_OLD_STEPS[kind]}({given})"
    return f"{program.spelling(node, f'optimizers.{kind}')}({given})" if given else None


@keras_check(rule, order=30)
def mend_classes(program: KerasProgram) -> None:
    for node, symbol in program.uses(_CLASSES):
        kind = symbol.rpartition(".")[2]
        is_base = isinstance(program.parent(node), ast.ClassDef)
        if is_base and program.release is not Release.TF_2:
            advice = "Derive from `Optimizer`, and write all of `get_updates`."
            program.refuse(node, f"Keras 3's `{kind}` has other attributes and methods. {advice}")
        elif not program.call_of(node) and not is_base and (made := by_name(program, node, kind)):
            callee, _, given = made[:-1].partition("(")
            program.replace(
                node, f"import:functools:partial({callee}, {given})" if given else callee
            )
            program.report(node)
    for call in [program.edit(c) for c in program.all(ast.Call) if _makes_optimizer(program, c)]:
        before = call.edits
        _mend_call(program, call)
        if call.edits != before:
            program.report(call.node)


def _makes_optimizer(program: KerasProgram, call: ast.Call) -> bool:
    parts = filter(None, map(table.split, program.dotted(call.func)))
    return any(re.fullmatch(_CLASSES, table.symbol_of(name) or "") for _, name in parts)


def _mend_call(program: KerasProgram, call: CallEdit) -> None:
    symbol = program.symbol(call.node.func)
    kind = symbol.rpartition(".")[2]
    call.bind(table.old_parameters(symbol, program.release))
    call.rename("lr", "learning_rate")
    for name, useless in (("epsilon", None), ("decay", 0), ("jit_compile", True)):
        if name in call and call.constant(name) == useless:
            call.take(name)
    for name in ("learning_rate", "momentum"):
        if type(value := call.constant(name)) is int:
            call.set(name, f"{value}.0")
    if program.release.is_standalone:
        call.rename("clipnorm", "global_clipnorm")
    if "clipvalue" in call and ("clipnorm" in call or "global_clipnorm" in call):
        program.refuse(call.node, "Keras 3 clips by norm or by value, not by both. Keep one.")
    if not program.is_imported(call.node.func):
        if "decay" in call or call.has_stars:
            program.refuse(call.node, "Name the optimizer's class here, so that `decay` is kept.")
        return
    _check_sparse(program, call, kind)
    is_support = "decay" in call or call.has_stars or _needs_support(program, kind)
    if kind == "RMSprop" and (call.constant("momentum", 0) or call.constant("centered", False)):
        if "decay" in call or call.constant("momentum", 0) in (0, ...):
            advice = "Give it a fixed momentum above 0 and no `decay`, or neither of the options."
            program.refuse(call.node, f"Keras 3's RMSprop takes other steps. {advice}")
        is_support = False
    elif kind == "RMSprop":
        call.take("momentum"), call.take("centered")
    if "decay" in call:
        call.use_keywords(next(i for i, each in enumerate(call.arguments) if each.name == "decay"))
    for name, text in _defaults(program, kind, is_support).items():
        if name not in call and not call.has_stars:
            call.set(name, text)
        elif name not in call:
            program.refuse(call.node, f"The default of `{name}` has changed. Pass it by name.")
    if is_support:
        program.redirect(call, _WITH_OLD_STEPS[kind])
    elif ".legacy." in symbol:
        program.redirect(call, program.spelling(call.node, f"optimizers.{kind}"))


def _check_sparse(program: KerasProgram, call: CallEdit, kind: str) -> None:
    is_lazy = kind in ("Adadelta", "Adamax") or call.constant("momentum", 0) != 0
    is_old_tf = not program.release.is_standalone and not program.is_from_2_11
    if is_lazy and is_old_tf and any(program.uses(r"layers\.Embedding")):
        program.refuse(call.node, f"{_SPARSE} Use Adam, Adagrad or plain SGD.")


@keras_check(rule, order=30)
def mend_strings(program: KerasProgram) -> None:
    for call, _ in program.compiles():
        if not (node := call["optimizer"]):
            continue
        given, values = literal(node), program.flow.of(node)
        if isinstance(given, str) and (kind := _KINDS.get(given.lower())):
            _check_sparse(program, call, kind)
            if not (made := by_name(program, node, kind)) and given in (kind, kind.lower()):
                continue
            call.set("optimizer", made or f'"{kind.lower()}"')
        elif values != {Thing.OPTIMIZER} and (of_tf1 := _of_tf1(program)):
            for each in of_tf1:
                _mend_tf1(program, each)
        elif values != {Thing.OPTIMIZER} and not program.is_from_2_11:
            call.change("optimizer", f'support.optimizer_named({{}}, "{program.release}")')
        else:
            continue
        program.report(node)


def _of_tf1(program: KerasProgram) -> list[ast.Call]:
    """Those that Keras may be given, unlike one whose `minimize` is called at once."""
    pattern = re.compile(r"tensorflow\.(.*\.)?(train|opt)\.\w+Optimizer")
    calls = (c for c in program.all(ast.Call) if not isinstance(program.parent(c), ast.Attribute))
    return [call for call in calls if any(map(pattern.fullmatch, program.dotted(call.func)))]


def _mend_tf1(program: KerasProgram, node: ast.Call) -> None:
    call = program.edit(node).bind(["learning_rate", "beta1", "beta2", "epsilon"])
    if not (kind := _OF_TF1.get(program.dotted(node.func)[0].rpartition(".")[2])):
        program.refuse(node, "Keras 3 cannot train with this TF1 optimizer. Use one of Keras'.")
        return
    program.redirect(call, program.spelling(node, f"optimizers.{kind}"))
    call.rename("beta1", "beta_1")
    call.rename("beta2", "beta_2")
    if kind == "Adam" and "epsilon" not in call:
        call.set("epsilon", "1e-8")


def _has_only_adam(program: KerasProgram) -> bool:
    """tf.keras' own, as the support file's class lists its state in that order."""
    kinds = {symbol.rpartition(".")[2] for _, symbol in program.uses(_CLASSES)}
    is_compiled = any(program.compiles())
    return kinds == {"Adam"} and not is_compiled and not program.release.is_standalone


@keras_check(rule, order=30)
def mend_members(program: KerasProgram) -> None:
    for node in program.all(ast.Attribute):
        is_of_model = getattr(node.value, "attr", "") == "optimizer"
        is_optimizer = is_of_model or program.flow.may_be(node.value, Thing.OPTIMIZER)
        if (
            not is_optimizer
            or getattr(node.value, "id", "") == "self"
            or program.dotted(node.value)
        ):
            continue
        if node.attr == "lr":
            program.replace(node, "{}.learning_rate", node.value)
            program.report(node)
        elif node.attr == "get_weights" and _has_only_adam(program):
            continue
        elif node.attr in ("get_weights", "weights", "get_gradients", "updates", "initial_decay"):
            program.refuse(
                node, f"Keras 3's optimizers have no `{node.attr}`. Use `variables`, or a tape."
            )
