"""Decides which Keras a program was written for."""

import ast
import re
from collections.abc import Iterable, Iterator

from tf2migrate.rule import Example, Rule
from tf2migrate_rules.convert.keras import evidence, table
from tf2migrate_rules.convert.keras.calls import CallEdit
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing

rule = Rule(
    "keras-release",
    "Keras has changed its defaults, so the release that a program was written for matters.",
    """
    The source decides first: a name, an argument or a key that Keras 3 lacks shows that the program
    is old, and often which release it needs. Then the project's requirements decide. If several old
    releases remain, a finding names the one that was taken. A program in the old style that also
    runs on Keras 3, with other numbers, is refused until its requirements name a release.
    """,
    examples=[
        Example(
            """
            import numpy as np
            from tensorflow import keras

            layer = keras.layers.Dense(2, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            print(model.predict_proba(np.ones((1, 1))))
            """,
            """
            import numpy as np
            from tensorflow import keras

            layer = keras.layers.Dense(2, kernel_initializer="ones", input_shape=(1,))
            model = keras.Sequential([layer])
            print(model.predict(np.ones((1, 1)), verbose=0))
            """,
        )
    ],
)

_OLD_STYLE = {"input_shape", "input_dim", "input_length"}
_CHANGED = r"layers\.(\w*(LSTM|GRU)\w*|BatchNormalization)|optimizers\.(RMSprop|Adagrad|Nadam)"
_CHANGED_WORDS = {"rmsprop", "adagrad", "adadelta", "adamax", "nadam", "hard_sigmoid"}
_OF_TF2 = re.compile(r"tensorflow\.(function|GradientTape|random\.set_seed|compat\.v1\..*)")
_OTHER_RUNTIMES = re.compile(r"TF_USE_LEGACY_KERAS|\btf_keras\b|\btf1_bridge\b|keras_core")


def _release_of(package: str, version: tuple[int, ...]) -> set[Release]:
    if package == "keras":
        limits = {(2, 3): Release.KERAS_2_2, (2, 4): Release.KERAS_2_3, (3,): Release.TF_2}
        return {next((r for limit, r in limits.items() if version < limit), Release.KERAS_3)}
    if version < (2,):
        return {Release.KERAS_2_2, Release.KERAS_2_3, Release.TF_1}
    return {Release.KERAS_3} if version >= (2, 16) else {Release.KERAS_2_3, Release.TF_2}


def _narrowings(program: KerasProgram) -> Iterator[Iterable[Release]]:
    """Sets of releases that the source allows, the surest first."""
    before_tf2 = {Release.KERAS_2_2, Release.KERAS_2_3, Release.TF_1}
    short_keys = {Release.KERAS_2_2, Release.TF_1}
    if program.sources.is_tf1:
        yield before_tf2
    yield from (table.releases_of(name) for _, _, name in evidence.all_names(program))
    if evidence.has_short_key(program):
        yield short_keys
    elif "accuracy" in evidence.log_keys(program):
        yield set(Release) - short_keys
    if any(call.find("learning_rate") for call in _optimizers(program)):
        yield set(Release) - {Release.KERAS_2_2}
    called = (name for node in program.all(ast.Attribute) for name in program.dotted(node))
    if evidence.has_new_names(program) or any(map(_OF_TF2.fullmatch, called)):
        yield {Release.KERAS_2_3, Release.TF_2}


def _optimizers(program: KerasProgram) -> Iterator[CallEdit]:
    """Unbound, since the release decides what their positional arguments are."""
    calls = program.all(ast.Call)
    made = (call for call in calls if program.symbol(call.func).startswith("optimizers."))
    return (CallEdit(program.editor(call), call) for call in made)


@keras_check(rule, order=0, always=True)
def decide(program: KerasProgram) -> None:
    names = list(evidence.all_names(program))
    texts = [editor.source.text for editor in program.sources.editors.values()]
    if not names or any(map(_OTHER_RUNTIMES.search, texts)):
        return
    is_standalone = any(root == "keras" for _, root, _ in names)
    pinned: list[set[Release]] = []
    for package in ("keras", "tensorflow") if is_standalone else ("tensorflow",):
        if version := program.sources.pinned(package):
            pinned.append(_release_of(package, version))
            program.is_from_2_11 |= version >= (2, 11)
    if not (program.sources.is_tf1 or evidence.has_old_uses(program)):
        has_old_names = evidence.has_old_names(program)
        if evidence.needs_keras_3(program):
            program.has_stray_names = has_old_names
            return
        is_converted = any("tf2_support import" in text for text in texts)
        if not has_old_names and (
            is_converted or not _is_old_without_failing(program, is_standalone, pinned)
        ):
            return
    first = (Release.KERAS_2_2, Release.KERAS_2_3) if is_standalone else ()
    possible = [*first, Release.TF_2, *[Release.TF_1] * (not is_standalone)]
    for allowed in map(set, (*_narrowings(program), *pinned)):
        possible = [release for release in possible if release in allowed] or possible
    program.forget_arguments()
    program.release, program.sources.is_old = possible[0], True
    program.sources.is_tf1 |= program.release in (Release.KERAS_2_2, Release.TF_1)
    program.is_from_2_11 &= program.release is Release.TF_2 and "lr" not in program.words
    if len(possible) > 1 and not program.is_in_graph:
        package = "keras" if is_standalone else "tensorflow"
        program.report(
            names[0][0],
            f"This is taken to be written for {possible[0].wording}, and keeps its numbers. If it "
            f"ran on {possible[1].wording}, first pin that {package} in requirements.txt.",
        )


def _is_old_without_failing(
    program: KerasProgram, is_standalone: bool, pinned: list[set[Release]]
) -> bool:
    sources = [editor.source for editor in program.sources.editors.values()]
    if any(source.was_python2 for source in sources):
        return True
    if pinned:
        return Release.KERAS_3 not in pinned[0]
    if not is_standalone or evidence.has_new_names(program) or evidence.has_new_arguments(program):
        return False
    futures = (s for s in program.all(ast.ImportFrom) if s.module == "__future__")
    if any(alias.name != "annotations" for statement in futures for alias in statement.names):
        return True
    if changed := next(_doubts(program), None):
        program.refuse(
            changed,
            "This runs on Keras 2 and on Keras 3, with other numbers, and nothing shows which is "
            "meant. Put `keras==2.2.4`, or the version that you used, or `keras>=3` in "
            "requirements.txt.",
        )
    return False


def _doubts(program: KerasProgram) -> Iterator[ast.AST]:
    """What has other numbers today, as far as the program is in the old style.

    Keras 3's guides start from `Input`, and take layers and models from their modules. Some still
    go through `keras.models`, so that alone counts for less, and for nothing beside an f-string.
    """
    layers = (call for call, _ in program.calls(r"layers\.(?!Embedding).*"))
    names = {name for _, _, name in evidence.all_names(program)}
    trains_old_model = any(program.compiles()) and names & {"models.Model", "models.Sequential"}
    has_length = any("input_length" in call for call, _ in program.calls(r"layers\.Embedding"))
    imports_layers = any(
        name.startswith("layers") and alias.name != "layers"
        for alias, _, name in evidence.imported_names(program)
    )
    has_shape = any(name in call for call in layers for name in _OLD_STYLE)
    if has_shape or has_length or (trains_old_model and imports_layers):
        yield from _changed(program)
        yield from _clipped_losses(program)
    elif trains_old_model and not any(program.all(ast.JoinedStr)):
        yield from _changed(program)


def _clipped_losses(program: KerasProgram) -> Iterator[ast.AST]:
    """Keras 2.2 clipped the probabilities, which shows only where they saturate."""
    for call, _ in program.compiles():
        if (loss := call["loss"]) and "crossentropy" in ast.unparse(loss):
            yield loss


def _changed(program: KerasProgram) -> Iterator[ast.AST]:
    for node, _ in program.uses(_CHANGED):
        call = program.call_of(node)
        yield from [node] * (not call or "recurrent_activation" not in call)
    rated = (call for call, _ in program.calls(r"optimizers\.(Adadelta|Adamax)"))
    yield from (call.node for call in rated if not call.arguments)
    yield from (n for n in program.all(ast.Constant) if str(n.value).lower() in _CHANGED_WORDS)
    yield from (k for k in program.all(ast.keyword) if k.arg == "activity_regularizer")
    if sum(1 for _ in program.compiles()) > 1:
        yield from program.members("trainable", Thing.MODEL)
