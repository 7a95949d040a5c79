"""Parsing within stated limits, with errors that say what to do."""

import ast
import re
import warnings
from functools import cache

from tf2migrate.source.errors import SourceError

MAX_CODE_BYTES = 2 * 2**20
MAX_NOTEBOOK_BYTES = 64 * 2**20  # Outputs make notebooks far larger than their code.
MAX_PYTHON2_BYTES = 512 * 2**10  # The Python 2 parser is written in Python, and slow.
MAX_DEPTH = 150  # libcst overflows the stack from about 200 levels.

Parents = dict[ast.AST, ast.AST]

_LEAVES = (ast.Name, ast.Constant)  # Half of all nodes.
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_TOO_DEEP = (
    f"The code nests more than {MAX_DEPTH} levels deep. Split the expression or block into parts."
)


def check_size(path: str, size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise SourceError.at(
            path,
            f"{what} has {size:,} bytes, over the limit of {limit:,}. Move its data into another "
            "file, or exclude it.",
        )


def parse(path: str, text: str) -> ast.Module:
    """Raises SyntaxError for invalid code, and SourceError for code nested past the limit."""
    return parse_with_parents(path, text)[0]


def parse_with_parents(path: str, text: str) -> tuple[ast.Module, Parents]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Old code is full of invalid escape sequences.
            tree = ast.parse(text, "<source>")
    except (RecursionError, MemoryError):
        raise SourceError.at(path, _TOO_DEEP) from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    parents = parents_in(tree)
    chain = [next(reversed(parents), tree)]
    while chain[-1] is not tree:
        chain.append(parents[chain[-1]])
    if len(chain) >= MAX_DEPTH:
        raise SourceError.at(path, _TOO_DEEP, getattr(chain[-MAX_DEPTH], "lineno", 1))
    return tree, parents


def parents_in(tree: ast.AST) -> Parents:
    """Each node's parent, level by level as in `ast.walk`."""
    parents: Parents = {}
    nodes = [tree]
    for node in nodes:
        for child in () if type(node) in _LEAVES else children(node):
            parents[child] = node
            nodes.append(child)
    return parents


def children(node: ast.AST) -> list[ast.AST]:
    """A quicker `ast.iter_child_nodes`, without contexts and operators, which trees share."""
    found = []
    for name in _child_fields(node._fields):
        value = getattr(node, name, None)
        if isinstance(value, ast.AST):
            found.append(value)
        elif value and type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
    return found


@cache
def _child_fields(fields: tuple[str, ...]) -> tuple[str, ...]:
    plain = ("ctx", "op", "ops", "id", "attr", "kind", "type_comment")
    return tuple(name for name in fields if name not in plain)


def syntax_error(path: str, text: str, error: SyntaxError) -> SourceError:
    if (conflict := _CONFLICT.search(text)) and "\n>>>>>>> " in text:
        message = "The file holds an unresolved merge conflict. Resolve it first."
        return SourceError.at(path, message, text.count("\n", 0, conflict.start()) + 1)
    cause = re.sub(r" on line \d+|\. .*", "", error.msg)
    message = f"This is valid in neither Python 3 nor Python 2: {cause}. Fix the syntax first."
    return SourceError.at(path, message, error.lineno or 1, max(error.offset or 1, 1))
