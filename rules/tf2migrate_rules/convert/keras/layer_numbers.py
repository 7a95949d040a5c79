"""Layers and initializers that kept their arguments in Keras 3, but not their results."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import evidence
from tf2migrate_rules.convert.keras.calls import literal
from tf2migrate_rules.convert.keras.flow import methods_of
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.scopes import Definition
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-layer-numbers",
    "Keras 3 computes, draws or names this in another way. The rewrite keeps the old one.",
    """
    `BatchNormalization` kept other averages, and used the batch's statistics even when frozen. An
    initializer that is kept in a variable drew new values for each weight. Standalone Keras
    numbered its layers from 1, and drew its seeds from numpy. Keras 2.2 gave the program's own
    initializers no `dtype`.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            tf.set_random_seed(0)
            start = tf.keras.initializers.RandomNormal()
            first, second = (tf.keras.layers.Dense(2, kernel_initializer=start) for _ in range(2))
            second(first(tf.keras.Input((2,))))
            print(int(np.array_equal(first.get_weights()[0], second.get_weights()[0])))
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import Redrawn

            tf.random.set_seed(0)
            start = Redrawn(tf.keras.initializers.RandomNormal())
            first, second = (tf.keras.layers.Dense(2, kernel_initializer=start) for _ in range(2))
            second(first(tf.keras.Input((2,))))
            print(int(np.array_equal(first.get_weights()[0], second.get_weights()[0])))
            """,
        )
    ],
)

_RANDOM = r"initializers\.(get|(?i:.*(normal|uniform|orthogonal|variance_?scaling)))"


@keras_check(rule)
def keep_batch_normalization(program: KerasProgram) -> None:
    for node, _ in program.uses(r"layers\.BatchNormalization"):
        call, outer = program.call_of(node), program.parent(node)
        release = "" if program.release is Release.KERAS_2_2 else f'"{program.release}"'
        if call and ("renorm" in call or isinstance(call["axis"], ast.List | ast.Tuple)):
            program.refuse(
                node, "Keras 3 normalizes along one axis, with no `renorm`. Port this by hand."
            )
        elif call:
            program.redirect(call, "support.Keras2BatchNormalization")
            if release:
                call.set("release", release)
        elif isinstance(outer, ast.Assign | ast.IfExp | ast.keyword | ast.arguments | ast.ClassDef):
            if release and isinstance(outer, ast.ClassDef):
                program.refuse(node, "Keras 3 keeps other averages. Port this subclass by hand.")
            bound = f"import:functools:partial(support.Keras2BatchNormalization, release={release})"
            program.replace(node, bound if release else "support.Keras2BatchNormalization")
        else:
            continue
        program.report(node)


@keras_check(rule)
def redraw(program: KerasProgram) -> None:
    for call, _ in program.calls(_RANDOM):
        outer = program.parent(call.node)
        user = program.parent(outer) if isinstance(outer, ast.keyword) else outer
        is_used_once = isinstance(user, ast.Call) and (
            program.symbol(user.func).startswith("layers.")
            or "add_weight" in ast.unparse(user.func)
        )
        if not is_used_once and "seed" not in call:
            call.wrap("support.Redrawn({})")
            program.report(call.node)


@keras_check(rule)
def accept_dtype(program: KerasProgram) -> None:
    """Keras 2.2 gave an initializer the shape alone."""
    functions = _own_initializers(program) if program.release is Release.KERAS_2_2 else ()
    for function in dict.fromkeys(functions):
        parts = [
            n for n in ast.iter_child_nodes(function.args) if isinstance(n, ast.arg | ast.expr)
        ]
        if parts and not function.args.kwarg and "dtype" not in ast.unparse(function.args):
            last = max(parts, key=lambda part: (part.lineno, part.col_offset))
            program.editor(last).wrap(last, "{}, dtype=None")
            program.report(last)


def _own_initializers(program: KerasProgram) -> Iterator[Definition]:
    for definition in program.all(ast.ClassDef):
        if any(program.symbol(base).startswith("initializers.") for base in definition.bases):
            yield from methods_of(definition, "__call__")
    added = (call for call, _ in program.methods("add_weight", Thing.LAYER, Thing.MODEL))
    layers = (call for call, _ in program.calls(r"layers\..*"))
    for keyword in (keyword for call in (*added, *layers) for keyword in call.node.keywords):
        if re.fullmatch(r"(\w+_)?init(ializer)?", keyword.arg or ""):
            values = (v for v in program.flow.of(keyword.value) if isinstance(v, Definition))
            yield from sorted(values, key=lambda value: value.lineno)


@keras_check(rule)
def keep_seeds(program: KerasProgram) -> None:
    """`set_random_seed` seeds `random` too, so a program that draws from that is left alone."""
    seeds = [c for c in program.all(ast.Call) if program.dotted(c.func) == ["numpy.random.seed"]]
    imported = {name.partition(".")[0] for n in program.all(ast.Name) for name in program.dotted(n)}
    for node in seeds if program.release.is_standalone and "random" not in imported else ():
        values = [node.args[0]] if len(node.args) == 1 else []
        name = ast.unparse(values[0]) if values else ""
        values += [s.value for s in program.all(ast.Assign) if ast.unparse(s.targets[0]) == name]
        if values and type(literal(values[-1])) is int:
            program.edit(node).call(program.spelling(node, "utils.set_random_seed"))
            program.report(node)


@keras_check(rule)
def keep_names(program: KerasProgram) -> None:
    if not program.release.is_standalone:
        return
    given = {
        literal(keyword.value)
        for keyword in program.all(ast.keyword)
        if keyword.arg == "name" and isinstance(keyword.value, ast.Constant)
    }
    kinds = {_automatic_name(s): s for _, s in program.uses(r"layers\.[A-Z]\w*|models\.Sequential")}
    needed = set(kinds) if "by_name" in program.words else set()
    for text in program.all(ast.Constant):
        found = re.fullmatch(r"(?:val_)?([a-z]\w*?)_(\d+|%d|%s|\{\}|)(_\w+)?", str(text.value))
        if not found or any(str(text.value).removeprefix("val_").startswith(str(n)) for n in given):
            continue
        if found[1] in kinds:
            needed.add(found[1])
        if found[1] in ("input", "model") and found[2].isdigit() and _is_key(program, text):
            program.refuse(
                text, "Keras 3 names inputs and models otherwise. Give this one a `name`."
            )
    if classes := sorted(kinds[name].rpartition(".")[2] for name in needed - {"input"}):
        _number_from_one(program, classes)


def _is_key(program: KerasProgram, text: ast.Constant) -> bool:
    outer = program.parent(text)
    return isinstance(outer, ast.Dict) or "get_layer" in ast.unparse(getattr(outer, "func", text))


def _automatic_name(symbol: str) -> str:
    name = re.sub(r"(?<=.)(?=[A-Z][a-z]+)|(?<=[a-z])(?=[A-Z])", "_", symbol.rpartition(".")[2])
    return name.lower()


def _number_from_one(program: KerasProgram, classes: list[str]) -> None:
    """After each file's imports of Keras, and after each `clear_session`, which starts anew."""
    places = {program.editor(a): program.parent(a) for a, _, _ in evidence.imported_names(program)}
    cleared = (program.parent(call.node) for call, _ in program.calls(r"backend\.clear_session"))
    names = ", ".join(f'"{name}"' for name in classes)
    for place in (*places.values(), *cleared):
        editor = program.editor(place)
        line = editor.code(f"support.number_layers_from_one({names})")
        statement = editor.statement_of(place)
        body = editor.siblings(statement)
        for later in body[body.index(statement) + 1 :] if place in places.values() else ():
            if not isinstance(later, ast.Import | ast.ImportFrom):
                break
            statement = later
        editor.insert(statement, [line].copy)
        program.report(place)
