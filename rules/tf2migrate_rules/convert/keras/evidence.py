"""What a program's source shows about the Keras that it was written for."""

import ast
import re
from collections.abc import Iterator

from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.calls import literal
from tf2migrate_rules.convert.keras.flow import methods_of
from tf2migrate_rules.convert.keras.program import KerasProgram
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing, is_op

_GONE_METHODS = """fit_generator evaluate_generator predict_generator _make_predict_function"""
_GONE_OF_MODELS = "predict_classes predict_proba reset_states to_yaml"
# Keras 3 still takes these, some with a warning.
_TOLERATED = "input_shape input_dim input_length alpha implementation dtype name trainable".split()
_LAYER_OPTIONS = ("activity_regularizer", "autocast")
_GUARDS = re.compile(r"version|hasattr|backend\(\)|keras_?[23]", re.I)
_RELEASE_TESTS = re.compile(r"keras\.(__)?version|keras_?(version|[23])", re.I)


def _is_behind(program: KerasProgram, node: ast.AST, tests: re.Pattern[str]) -> bool:
    return any(
        isinstance(outer, ast.If | ast.IfExp) and tests.search(ast.unparse(outer.test))
        for outer in program.editor(node).ancestry(node)
    )


def is_for_one_release(program: KerasProgram, node: ast.AST) -> bool:
    """Whether it stands in a branch that a test of Keras' version chooses."""
    return _is_behind(program, node, _RELEASE_TESTS)


def _is_guarded(program: KerasProgram, node: ast.AST) -> bool:
    """Whether the author may have written it for other releases than the one in use."""
    for outer in program.editor(node).ancestry(node):
        if isinstance(outer, ast.Try) and outer.handlers:
            caught = " ".join(ast.unparse(h.type) if h.type else "Import" for h in outer.handlers)
            is_import = isinstance(node, ast.alias)
            if is_import or re.search("AttributeError|ImportError|TypeError", caught):
                return True
    return _is_behind(program, node, _GUARDS)


def imported_names(program: KerasProgram) -> Iterator[tuple[ast.alias, str, str]]:
    """Each import from Keras, with its way to Keras and its name there. A star is its module."""
    for alias in program.all(ast.alias):
        statement = program.parent(alias)
        module = getattr(statement, "module", None)
        dotted = f"{module}.{alias.name}".removesuffix(".*") if module else alias.name
        if not getattr(statement, "level", 0) and (parts := table.split(dotted)):
            yield alias, *parts


def all_names(program: KerasProgram) -> Iterator[tuple[ast.AST, str, str]]:
    yield from imported_names(program)
    yield from ((node, *part) for node, parts in program.mentions.items() for part in parts)


def _old_names(program: KerasProgram) -> Iterator[ast.AST]:
    for node, root, name in all_names(program):
        is_public = root in ("keras", "tensorflow.keras")
        if (table.symbol_of(name) or not is_public) and not table.exists_today(root, name):
            yield node


def _old_arguments(program: KerasProgram) -> Iterator[ast.AST]:
    is_fitted = any(program.compiles())  # The repairs look after the optimizers of other programs.
    for call in program.all(ast.Call):
        symbol = program.symbol(call.func)
        new, named = table.new_parameters(symbol), [k for k in call.keywords if k.arg]
        if symbol.startswith("optimizers."):
            yield from (
                k for k in named if k.arg in ("lr", "decay", "schedule_decay") and is_fitted
            )
            yield from [call] * (".legacy." in symbol and is_fitted)
        elif symbol == "models.Model":
            yield from (keyword for keyword in named if keyword.arg in ("input", "output"))
        elif new and (symbol.startswith("layers.") or "**kwargs" not in new):
            known = (*new, *_TOLERATED, *_LAYER_OPTIONS, *["weights"] * ("Embedding" in symbol))
            yield from (keyword for keyword in named if keyword.arg not in known)


def _old_members(program: KerasProgram) -> Iterator[ast.AST]:
    yield from (member for _, member in program.model_methods(_GONE_METHODS))
    for member in program.members(_GONE_OF_MODELS, Thing.MODEL):
        yield from [member] * program.flow.is_only(member.value, Thing.MODEL)
    yield from (call.node for call, _ in program.methods("get_updates", Thing.OPTIMIZER))
    for member in program.members("get_weights", Thing.OPTIMIZER):
        is_stock = any(program.uses(r"optimizers\.[A-Z]\w+"))  # The support file's have it.
        yield from [member] * (is_stock and program.flow.is_only(member.value, Thing.OPTIMIZER))
    for definition in program.classes(Thing.OPTIMIZER):
        yield from methods_of(definition, "get_updates")
    for call, _ in program.methods("fit evaluate predict", Thing.MODEL):
        yield from [call.node] * any(name in call for name in ("nb_epoch", "use_multiprocessing"))
    for call, _ in program.methods("add_weight", Thing.LAYER, Thing.MODEL):
        yield from [call.node] * ("shape" in call and bool(call.positional))
    for call, _ in program.methods("add_loss", Thing.MODEL):
        yield from (a for a in call.node.args if program.flow.of(a) == {Thing.TENSOR})


def _old_file_names(program: KerasProgram) -> Iterator[ast.AST]:
    def is_old(path: object, *endings: str) -> bool:
        return isinstance(path, str) and not path.endswith(endings)

    for call, member in program.methods("save save_weights", Thing.MODEL):
        endings = [".keras", ".h5", ".hdf5"] if member.attr == "save" else [".weights.h5", ".json"]
        if is_old(call.bind(["filepath"]).constant("filepath"), *endings) and "zipped" not in call:
            yield call.node
    for call, _ in program.calls("callbacks.ModelCheckpoint"):
        endings = [".weights.h5"] if call.constant("save_weights_only") else [".keras", ".h5"]
        yield from [call.node] * is_old(call.constant("filepath"), *endings)


def _tensorflow_on_symbols(program: KerasProgram) -> Iterator[ast.AST]:
    for call in program.all(ast.Call):
        names = [name for name in program.dotted(call.func) if name.startswith("tensorflow.")]
        if any(is_op(name) and (".keras." not in name or ".backend." in name) for name in names):
            yield from (a for a in call.args[:1] if _is_surely_symbolic(program, a))


def _is_surely_symbolic(program: KerasProgram, node: ast.expr) -> bool:
    """A name that is bound once, or a layer's `output`. Order may separate any other's values."""
    parts = [n for n in ast.walk(node) if program.flow.of(n) == {Thing.TENSOR}]
    stored = [n for n in program.all(ast.Name) if isinstance(n.ctx, ast.Store)] if parts else []
    cell_of = program.flow.cell_of
    for part in parts if program.flow.of(node) == {Thing.TENSOR} else ():
        if isinstance(part, ast.Name):
            cell = cell_of(part, part.id)
            if sum(n.id == part.id and cell_of(n, n.id) == cell for n in stored) == 1:
                return True
        elif isinstance(part, ast.Attribute) and part.attr in ("input", "output"):
            return True
    return False


def log_keys(program: KerasProgram) -> set[object]:
    """The names by which the program looks metrics up."""
    looked_up = [n.slice for n in program.all(ast.Subscript) if _is_log(n.value)]
    for call in program.all(ast.Call):
        if getattr(call.func, "attr", "") == "get" and _is_log(call.func):
            looked_up += call.args[:1]
    looked_up += [k.value for k in program.all(ast.keyword) if k.arg == "monitor"]
    keys = {str(literal(node)) for node in looked_up}
    keys |= {
        key for text in program.strings for key in re.findall(r"\{(\w+)[:}]", text) if "val_" in key
    }
    return {key.removeprefix("val_") for key in keys}


def _is_log(node: ast.expr) -> bool:
    return bool(re.search("hist|logs", ast.unparse(node), re.I))


def has_short_key(program: KerasProgram) -> bool:
    """Whether it asks for the metric `accuracy` and reads `acc`, as before Keras 2.3 and TF 2."""
    asked = [call.constant("metrics") for call, _ in program.compiles()]
    named = {name for each in asked if isinstance(each, list) for name in map(str, each)}
    return "accuracy" in named and "acc" not in named and "acc" in log_keys(program)


def has_old_names(program: KerasProgram) -> bool:
    return any(not _is_guarded(program, node) for node in _old_names(program))


def has_old_uses(program: KerasProgram) -> bool:
    """Whether it fails on Keras 3 for more than a name."""
    finders = (_old_arguments, _old_members, _old_file_names, _tensorflow_on_symbols)
    marks = (node for finder in finders for node in finder(program))
    return any(not _is_guarded(program, node) for node in marks) or has_short_key(program)


def needs_keras_3(program: KerasProgram) -> bool:
    return any(
        name.partition(".")[0] in ("ops", "random", "src") and not _is_guarded(program, node)
        for node, _, name in all_names(program)
    )


def has_new_names(program: KerasProgram) -> bool:
    """Whether it uses what only the last Keras 2 or Keras 3 had."""
    names = (name for _, _, name in all_names(program) if name)
    is_new = any(
        table.releases_of(n) <= {Release.TF_2} and table.exists_today("keras", n) for n in names
    )
    return is_new or any(text.endswith((".keras", ".weights.h5")) for text in program.strings)


def has_new_arguments(program: KerasProgram) -> bool:
    """Whether it gives a layer an argument that Keras 2.3 did not yet take."""
    for call, symbol in program.calls(r"layers\..*"):
        old = (*table.old_parameters(symbol, Release.KERAS_2_3), *_TOLERATED, *_LAYER_OPTIONS)
        new = table.new_parameters(symbol).keys() - {*old, "weights"}
        if any(keyword.arg in new for keyword in call.node.keywords):
            return True
    return False
