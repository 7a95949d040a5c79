"""Porting files that only older Pythons can parse."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from fissix import pytree, refactor
from fissix.pgen2 import parse as pgen_parse
from fissix.pgen2 import token, tokenize

from tf2migrate.source.decoding import split_lines
from tf2migrate.source.lines import LineScanner, indentation
from tf2migrate.source.parsing import MAX_PYTHON2_BYTES, check_size, parse

_SYNTAX_FIXERS = "except exec metaclass ne numliterals paren print raise repr tuple_params"
_LIBRARY_FIXERS = (
    "basestring dict execfile filter has_key imports itertools itertools_imports long map next "
    "raw_input reduce reload renames standarderror urllib xrange zip"
)
_TRUE_DIVISION = re.compile(r"^from\s+__future__\s+import\s+(\([^)]*|.*)\bdivision\b", re.MULTILINE)


class Ported(NamedTuple):
    text: str
    tree: ast.Module
    classic_division: bool


def port(path: str, text: str) -> Ported:
    """The same program in Python 3. Raises SyntaxError if it is not Python 2 either."""
    check_size(path, len(text), MAX_PYTHON2_BYTES, "This file, which is not Python 3,")
    try:
        return _port(path, text)
    except RecursionError:
        raise SyntaxError("it nests too deeply to port from Python 2") from None


def _port(path: str, text: str) -> Ported:
    if re.search(r"\b(async|await)\b", text):
        # These were ordinary names up to Python 3.6, so they alone do not mean Python 2.
        tree = _parse_python2(text)
        _rename_new_keywords(tree)
        text = str(tree)
        with suppress(SyntaxError):
            return Ported(text, parse(path, text), classic_division=False)
    text = _expand_mixed_tabs(text)
    tree = _parse_python2(text)
    _respell_unicode(tree)
    _refactoring_tool().refactor_tree(tree, "<source>")
    text = str(tree)
    if not _TRUE_DIVISION.search(text):
        text = _floor_integer_divisions(text, parse(path, text))
    module = parse(path, text)
    divides = any(isinstance(node, ast.Div) for node in ast.walk(module))
    return Ported(text, module, divides and not _TRUE_DIVISION.search(text))


@cache
def _refactoring_tool() -> Any:
    names = f"{_SYNTAX_FIXERS} {_LIBRARY_FIXERS}".split()
    tool = refactor.RefactoringTool([f"fissix.fixes.fix_{name}" for name in names])
    tool.logger.disabled = True
    (fixer,) = (f for f in tool.pre_order + tool.post_order if type(f).__name__ == "FixPrint")
    add_parentheses = fixer.transform

    def transform(node: Any, results: Any) -> Any:
        # `print("a", 1)` was meant as a call, though Python 2 printed it as a tuple.
        is_call = len(node.children) == 2 and node.children[1].type == fixer.syms.atom
        if is_call and node.children[1].children[0].type == token.LPAR:
            return None
        return add_parentheses(node, results)

    fixer.transform = transform
    return tool


def _parse_python2(text: str) -> Any:
    tool = _refactoring_tool()
    failure = SyntaxError("invalid syntax")
    without_print = tool.grammar.copy()
    without_print.keywords.pop("print", None)
    for grammar in (tool.grammar, without_print):
        tool.driver.grammar = grammar
        try:
            tree = tool.driver.parse_string(text)
        except pgen_parse.ParseError as error:
            line, column = error.context[1]
            if line > (failure.lineno or 0):
                failure.lineno, failure.offset = line, column + 1
        except (tokenize.TokenError, IndentationError, IndexError, AssertionError):
            pass  # The tokenizer asserts on some malformed text.
        else:
            tree.future_features = frozenset()
            return tree
    raise failure


def _leaves(tree: Any) -> Iterator[Any]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        waiting += node.children
        if not node.children:
            yield node


def _rename_new_keywords(tree: Any) -> None:
    names = [leaf for leaf in _leaves(tree) if leaf.type == token.NAME]
    taken = {leaf.value for leaf in names}
    for leaf in names:
        if leaf.value in ("async", "await"):
            while leaf.value in taken:
                leaf.value += "_"


def _respell_unicode(tree: Any) -> None:
    for leaf in _leaves(tree):
        if leaf.type == token.STRING and leaf.value[:2].lower() == "ur":
            # A raw unicode string still expanded \u escapes.
            if re.search(r"\\[uU]", leaf.value):
                leaf.value = "u" + re.sub(r"\\(?![uU])", r"\\\\", leaf.value[2:])
            else:
                leaf.value = leaf.value[1:]
    for old, new in (("unicode", "str"), ("unichr", "chr")):
        uses = [leaf for leaf in _leaves(tree) if leaf.value == old and not _is_attribute(leaf)]
        if not any(map(_is_binding, uses)):
            for leaf in uses:
                leaf.value = new


def _is_attribute(leaf: Any) -> bool:
    return leaf.prev_sibling is not None and leaf.prev_sibling.type == token.DOT


def _is_binding(leaf: Any) -> bool:
    binders = ("funcdef", "parameters", "typedargslist", "import_from", "import_as_names")
    is_assigned = leaf.next_sibling is not None and leaf.next_sibling.type == token.EQUAL
    return is_assigned or pytree.type_repr(leaf.parent.type) in binders


def _expand_mixed_tabs(text: str) -> str:
    """Python 2 read a tab as up to 8 spaces; Python 3 refuses to guess."""
    lines, scanner, statements = split_lines(text), LineScanner(), []
    for index, line in enumerate(lines):
        if scanner.at_statement and line.strip():
            statements.append(index)
        scanner.feed(line)
    used = {c for i in statements if lines[i].lstrip()[0] != "#" for c in indentation(lines[i])}
    if used == {" ", "\t"}:
        for index in statements:
            lines[index] = indentation(lines[index]).expandtabs(8) + lines[index].lstrip(" \t")
    return "".join(lines)


def _is_integer(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=int()) | ast.Call(func=ast.Name(id="len" | "int" | "ord")):
            return True
        case ast.Subscript(value=ast.Attribute(attr="shape"), slice=ast.Constant()):
            return True
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Mod()):
            return _is_integer(node.left) and _is_integer(node.right)
        case ast.UnaryOp(op=ast.USub()):
            return _is_integer(node.operand)
    return False


def _operations_in(node: ast.expr | None) -> Iterator[ast.BinOp]:
    if isinstance(node, ast.BinOp):
        yield node
        yield from _operations_in(node.left)
        yield from _operations_in(node.right)
    elif isinstance(node, ast.UnaryOp):
        yield from _operations_in(node.operand)


def _floor_integer_divisions(text: str, module: ast.Module) -> str:
    """Write `//` where the operands are plainly integers, or the result has to be one."""
    on_integers: set[ast.BinOp] = set()
    for node in ast.walk(module):
        match node:
            case ast.BinOp() if _is_integer(node):
                on_integers.add(node)
            case ast.Call(func=ast.Name(id="range")):
                on_integers.update(*map(_operations_in, node.args))
            case ast.Slice():
                on_integers.update(*map(_operations_in, (node.lower, node.upper, node.step)))
    lines = [line.encode() for line in split_lines(text)]
    ends = [
        (node.left.end_lineno or 1, node.left.end_col_offset or 0)
        for node in on_integers
        if isinstance(node.op, ast.Div)
    ]
    for line, column in sorted(ends, reverse=True):
        while b"/" not in lines[line - 1][column:].partition(b"#")[0]:
            line, column = line + 1, 0
        lines[line - 1] = lines[line - 1][:column] + lines[line - 1][column:].replace(
            b"/", b"//", 1
        )
    return b"".join(lines).decode()
