"""Python 2's `/`, which rounded down between integers."""

import ast

from tf2migrate.rule import Call, Editor, Example, Lines, Program, Rule, Value, View
from tf2migrate_rules.convert.libraries.library_uses import files_of
from tf2migrate_rules.convert.python2.evidence import rounds_quotients

rule = Rule(
    "python2-division",
    "In Python 2, `/` rounded down between integers. `classic_divide` still does.",
    """
    This applies to all files of a program that has one in Python 2's syntax, or one that imports
    a module such as `cPickle`, unless they import `division` from `__future__`. A division with an
    operand that is plainly a float stays as it is.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            rows = 7
            print rows / 2, rows / 2.0
            """,
            """
            import tensorflow as tf
            from tf2_support import classic_divide

            rows = 7
            print(classic_divide(rows, 2), rows / 2.0)
            """,
        )
    ],
)

_GIVES_FLOAT = "float sqrt exp log mean std time to_float float32 float64".split()


def _is_float(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value):
            return isinstance(value, float)
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in _GIVES_FLOAT
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            return _is_float(left) or _is_float(right)
        case ast.UnaryOp(ast.USub(), operand):
            return _is_float(operand)
    return False


@rule.call("tf2_support.classic_divide", reference="support.classic_divide")
def quotient(call: Call) -> Value:
    """It is met where another rule has had the program analysed again."""
    if call.inputs():
        return call.tensor()
    return call.opaque(any(getattr(given.value, "array", False) for given in call.arguments))


def _divide(editor: Editor, node: ast.BinOp) -> None:
    def text(view: View) -> str:
        left, right = (editor.render(side, view) for side in (node.left, node.right))
        return f"{editor.code('support.classic_divide')}({left}, {right})"

    editor.replace(node, text)


def _divide_in_place(editor: Editor, node: ast.AugAssign) -> None:
    def lines(view: View) -> Lines:
        target, value = (editor.render(side, view) for side in (node.target, node.value))
        text = (
            f"{target} = {editor.code('support.classic_divide')}({target}, {value}, in_place=True)"
        )
        return editor.to_lines(text + editor.tail(node), node)

    editor.rewrite(node, lines)


@rule.check
def keep_rounding(program: Program) -> None:
    for frame, editor in files_of(program):
        for node in editor.parents if rounds_quotients(program, frame) else ():
            match node:
                case ast.BinOp(op=ast.Div()) if not _is_float(node):
                    _divide(editor, node)
                case ast.AugAssign(op=ast.Div()) if not _is_float(node.value):
                    _divide_in_place(editor, node)
                case _:
                    continue
            program.report(frame, node, rule.message)
