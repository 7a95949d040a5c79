"""Names that moved or are gone, and their imports. This runs after all other Keras rules."""

import ast
import re

from tf2migrate.rule import Example, Lines, Rule
from tf2migrate_rules.convert.keras import evidence, table
from tf2migrate_rules.convert.keras.backend import GRAPH_ADVICE
from tf2migrate_rules.convert.keras.program import KerasProgram, keras_check
from tf2migrate_rules.convert.keras.scopes import bound_name
from tf2migrate_rules.convert.keras.table import Release

rule = Rule(
    "keras-names",
    "Keras 3 has this under another name.",
    """
    The table of names comes from the real releases. What only `tf.keras` still has, such as the
    backend's functions and `ImageDataGenerator`, is taken from there. A name that is gone, and that
    no other rule converts, is refused.
    """,
    examples=[
        Example(
            """
            from tensorflow.python.keras.utils import np_utils

            print(np_utils.to_categorical([1, 0]))
            """,
            """
            import keras

            print(keras.utils.to_categorical([1, 0]))
            """,
        )
    ],
)

_DATA = ("utils", "preprocessing", "datasets")
_ADVICE = {
    r"layers\.CuDNN.*": "Use `LSTM` or `GRU` with sigmoid gates, which choose cuDNN by themselves.",
    r"layers\.(merge|Merge)": "Use `concatenate`, `add` or another of the merging layers.",
    r"utils\.multi_gpu_model": "Make the model in `tf.distribute.MirroredStrategy().scope()`.",
    r"wrappers\..*": "Use the class of the same name from the package scikeras.",
    r"models\.model_from_yaml": "Save the model with `to_json`, and use `model_from_json`.",
    r"backend\.(gradients|function|placeholder|.*phase.*|.*session)": GRAPH_ADVICE,
    r".*": "Write it with the layers and ops that remain.",
}
# What the backend's module had for its own use.
_PRIVATE = {
    "_BACKEND": '"tensorflow"',
    "_get_available_gpus": (
        '(lambda: [gpu.name for gpu in tf.config.experimental.list_logical_devices("GPU")])'
    ),
    "control_flow_ops.while_loop": "tf.while_loop",
    "control_flow_ops.cond": "tf.cond",
}
_NEWER_THAN_TABLE = (Release.TF_2, Release.KERAS_3)  # They may have names that it lacks.


def _today(name: str, root: str = "keras") -> tuple[str, str] | None:
    """The package and name under which Keras 3 has something, if possible under `root`."""
    names = [name, *table.names_today(table.symbol_of(name) or "")]
    roots = dict.fromkeys(
        [root if root == "keras" else "tensorflow.keras", "keras", "tensorflow.keras"]
    )
    return next(((r, n) for r in roots for n in names if table.exists_today(r, n)), None)


def _module_today(name: str, root: str) -> tuple[str, str] | None:
    """For a star import: the module, or the nearest one around it."""
    around = (name.rsplit(".", count)[0] for count in range(name.count(".") + 1))
    return next(filter(None, (_today(each, root) for each in around)), None)


def _suffix(node: ast.expr) -> tuple[ast.Name, str]:
    first, _, rest = ast.unparse(node).partition(".")
    return next(n for n in ast.walk(node) if isinstance(n, ast.Name) and n.id == first), rest


class _Names:
    def __init__(self, program: KerasProgram) -> None:
        self.program, self.flow = program, program.flow
        self.imports = {
            alias: (root, name)
            for alias, root, name in evidence.imported_names(program)
            if self._is_ours(name)
        }
        self.users: dict[ast.alias | None, list[ast.expr]] = {}
        for node, parts in program.mentions.items():
            for alias in self._aliases(node) if self._is_ours(parts[0][1]) else ():
                self.users.setdefault(alias, []).append(node)
        self.needed: set[ast.alias] = set()

    def _is_ours(self, name: str) -> bool:
        return not self.program.is_in_graph or name.startswith(_DATA)

    def _is_for_keras_2(self, node: ast.AST) -> bool:
        """A program for Keras 3 may keep a branch for the older one, with that one's names."""
        return self.program.has_stray_names and evidence.is_for_one_release(self.program, node)

    def _aliases(self, node: ast.expr) -> list[ast.alias | None]:
        first = _suffix(node)[0]
        scope, _ = cell = self.flow.cell_of(first, first.id)
        starred = self.flow.through_star(scope, first.id)[1] if scope else None
        aliases: list[ast.alias | None] = [*self.flow.imports[cell]] or [starred]
        return [alias if alias in self.imports else None for alias in aliases]

    def _is_live(self, node: ast.expr) -> bool:
        return node not in self.program.settled and node not in self.program.gone

    def _target(self, alias: ast.alias) -> tuple[str, str] | None:
        """What the import brings in from now on."""
        root, name = self.imports[alias]
        find = _module_today if alias.name == "*" else _today
        found, live = find(name, root), filter(self._is_live, self.users.get(alias, ()))
        names = (part[1] for node in live for part in self.program.mentions[node])
        needs_tf = any((_today(each) or "k")[0] == "tensorflow.keras" for each in names)
        if found and name and needs_tf and (alias.asname or not _is_plain(self.program, alias)):
            return find(name, "tensorflow.keras")
        return found

    def _is_valid(self, node: ast.expr, alias: ast.alias | None) -> bool:
        first, rest = _suffix(node)
        if not alias or (_is_plain(self.program, alias) and not alias.asname):
            return all(table.exists_today(*part) for part in self.program.mentions[node])
        if not (target := self._target(alias)):
            return False
        parts = (target[1], first.id if alias.name == "*" else "", rest)
        return table.exists_today(target[0], ".".join(filter(None, parts)))

    def mend_mentions(self) -> None:
        for alias, nodes in self.users.items():
            for node in filter(self._is_live, nodes):
                if self._is_for_keras_2(node) or self._is_valid(node, alias):
                    self.needed.update([alias] if alias else ())
                else:
                    self._mend_mention(node)

    def _mend_mention(self, node: ast.expr) -> None:
        program, (root, name) = self.program, self.program.mentions[node][0]
        is_called_module = table.is_module(name) and program.call_of(node)
        if (found := _today(name, root)) and not is_called_module:
            program.replace(node, program.spelling(node, found[1]))
            program.report(node)
        elif private := self._private(node, name):
            program.replace(*private)
            program.report(node)
        elif program.release not in _NEWER_THAN_TABLE or table.symbol_of(name):
            symbol = table.symbol_of(name) or name
            advice = next(text for key, text in _ADVICE.items() if re.fullmatch(key, symbol))
            program.refuse(node, f"Keras 3 has no `{name}`. {advice}")

    def _private(self, node: ast.AST, name: str) -> tuple[ast.AST, str] | None:
        """The expression that names one of `_PRIVATE`, and its template."""
        member = re.sub(r"^backend\.(tensorflow_backend\.)?", "", name)
        if member == "control_flow_ops":
            node = self.program.parent(node)
            member += f".{getattr(node, 'attr', '')}"
        return (node, _PRIVATE[member]) if member in _PRIVATE else None

    def _is_exported(self, alias: ast.alias) -> bool:
        home, word = self.program.editor(alias), re.compile(rf"\b{re.escape(bound_name(alias))}\b")
        others = (each for each in self.program.sources.editors.values() if each is not home)
        return any(word.search(editor.source.text) for editor in others)

    def _new_import(self, alias: ast.alias) -> str | None:
        """The dotted name to import, or None if the import goes."""
        if not (target := self._target(alias)):
            return None
        is_spent = alias in self.users and alias not in self.needed and bool(target[1])
        if is_spent and alias.name != "*" and not self._is_exported(alias):
            return None
        return ".".join(filter(None, target))

    def mend_imports(self) -> None:
        statements = dict.fromkeys(map(self.program.parent, self.imports))
        for statement in (s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)):
            old = {
                a: ".".join(filter(None, self.imports[a]))
                for a in statement.names
                if a in self.imports
            }
            new = {alias: self._new_import(alias) for alias in old}
            for alias in (a for a in old if not new[a] and not table.symbol_of(self.imports[a][1])):
                if self.program.release in _NEWER_THAN_TABLE:
                    new[alias] = old[alias]
            new |= {alias: old[alias] for alias in old if self._is_for_keras_2(alias)}
            if new != old or self._lends_numpy(statement):
                self._rewrite(statement, new)

    def _lends_numpy(self, statement: ast.Import | ast.ImportFrom) -> bool:
        """A star import from standalone Keras also brought in `np`."""
        editor = self.program.editor(statement)
        if statement.names[0].name != "*" or not self.program.release.is_standalone:
            return False
        names = (n for n in editor.parents if isinstance(n, ast.Name) and n.id == "np")
        first = next(a for a in self.imports if a.name == "*" and self.program.editor(a) is editor)
        return first is statement.names[0] and any(not self.flow.of(name) for name in names)

    def _rewrite(
        self, statement: ast.Import | ast.ImportFrom, new: dict[ast.alias, str | None]
    ) -> None:
        program, editor = self.program, self.program.editor(statement)
        lines: Lines = ["import numpy as np"] * self._lends_numpy(statement)
        members: dict[str, list[str]] = {}
        for alias in statement.names:
            module, dotted, name = (
                getattr(statement, "module", None),
                new.get(alias),
                bound_name(alias),
            )
            if alias not in new:
                (members.setdefault(module, []) if module else lines).append(
                    ("" if module else "import ") + ast.unparse(alias)
                )
            elif not module and not alias.asname:
                is_same = dotted == alias.name
                lines.append(f"import {alias.name if is_same else name}")
            elif dotted and alias.name == "*":
                members[dotted] = ["*"]
            elif dotted and "." not in dotted:
                lines.append(f"import {dotted} as {name}".removesuffix(f" as {dotted}"))
            elif dotted:
                home, _, last = dotted.rpartition(".")
                members.setdefault(home, []).append(last if last == name else f"{last} as {name}")
        for home, names in members.items():
            one = f"from {home} import {', '.join(names)}"
            lines += [one] if len(one) <= 100 else editor.bracketed(f"from {home} import (", names)
        if lines:
            editor.rewrite(statement, lambda _: [*lines[:-1], lines[-1] + editor.tail(statement)])
        else:
            program.remove(statement)
        program.report(statement)


def _is_plain(program: KerasProgram, alias: ast.alias) -> bool:
    return isinstance(program.parent(alias), ast.Import)


@keras_check(rule, order=90, always=True)
def mend(program: KerasProgram) -> None:
    if program.release is not Release.KERAS_3 or program.has_stray_names:
        names = _Names(program)
        names.mend_mentions()
        names.mend_imports()
