"""For rules that write one call out as several plain TF1 statements, which are then converted."""

import ast
from collections.abc import Callable, Sequence

from tf2migrate.rule import Call, Program
from tf2migrate_rules.convert.simplifying import editor_at, simplify, surround

_CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.DictComp, ast.GeneratorExp)


class Original:
    """One call, and the means to write what replaces it."""

    def __init__(self, program: Program, call: Call) -> None:
        self.call, self.statement = call, call.site.action.statement
        self.editor = editor_at(program, call.site)

    @property
    def tf(self) -> str:
        """The file's name for TensorFlow."""
        return self.editor.module("tensorflow", "tf")

    def text(self, parameter: str) -> str:
        """An argument's source; empty where it is absent or None."""
        node = self.call.source_of(parameter)
        if not node or ast.unparse(node) == "None":
            return ""
        start, end = self.editor.extent(node)
        written = self.editor.source.text[start:end]
        return ast.unparse(node) if "\n" in written else written

    def fresh(self, name: str) -> str:
        return self.editor.fresh(name, self.statement)

    def named(self, parameter: str, lines: list[str]) -> str:
        """An argument that can be mentioned twice; `lines` gains its assignment if it needs one."""
        text = self.text(parameter)
        if not text or isinstance(self.call.source_of(parameter), ast.Name | ast.Attribute):
            return text
        name = self.fresh(parameter)
        lines.append(f"{name} = {text}")
        return name

    def precede(self, lines: Sequence[str]) -> None:
        surround(self.editor, self.statement, before=lambda _: list(lines))

    def indented(self, lines: list[str]) -> list[str]:
        return [self.editor.indent + line for line in lines]

    def replace_inside(self, lines: list[str], header: str, value: str, wish: str) -> None:
        """After `lines`, compute the call's value in a `with`; as `wish`, if it has no name."""
        editor, statement, node = self.editor, self.statement, self.call.site.node
        match statement:
            case ast.Assign([target], assigned) if assigned is node:
                last = f"{ast.unparse(target)} = {value}{editor.tail(statement)}"
                editor.rewrite(statement, lambda _: [*lines, header, *self.indented([last])])
            case _:
                name = editor.fresh(wish)
                self.precede([*lines, header, *self.indented([f"{name} = {value}"])])
                editor.replace(node, name)


def write_out(call: Call, edit: Callable[[Original], None]) -> None:
    statement, node = call.site.action.statement, call.site.node
    is_plain = isinstance(statement, ast.Assign | ast.Expr | ast.Return) and not any(
        isinstance(outer, _CONDITIONAL) and node in ast.walk(outer) for outer in ast.walk(statement)
    )
    is_spelt = all(a.node and a.keyword not in ("*", "**") for a in call.arguments)
    if not is_plain or not is_spelt or node not in ast.walk(statement):
        raise call.refuse(
            f"Give {call.name} a statement of its own, with its arguments spelled out."
        )
    simplify(call, lambda program, _: edit(Original(program, call)))
