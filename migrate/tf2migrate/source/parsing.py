"""Parsing within stated limits, with errors that say what to do."""

import ast
import re
import warnings

from tf2migrate.source.errors import SourceError

MAX_CODE_BYTES = 2 * 2**20
MAX_NOTEBOOK_BYTES = 64 * 2**20  # Outputs make notebooks far larger than their code.
MAX_PYTHON2_BYTES = 512 * 2**10  # The Python 2 parser is written in Python, and slow.
MAX_DEPTH = 150  # libcst overflows the stack from about 200 levels.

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
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Old code is full of invalid escape sequences.
            tree = ast.parse(text, "<source>")
    except (RecursionError, MemoryError):
        raise SourceError.at(path, _TOO_DEEP) from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    _check_depth(path, tree)
    return tree


def _check_depth(path: str, tree: ast.Module) -> None:
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return
    raise SourceError.at(path, _TOO_DEEP, max(getattr(node, "lineno", 1) for node in level))


def syntax_error(path: str, text: str, error: SyntaxError) -> SourceError:
    if (conflict := _CONFLICT.search(text)) and "\n>>>>>>> " in text:
        message = "The file holds an unresolved merge conflict. Resolve it first."
        return SourceError.at(path, message, text.count("\n", 0, conflict.start()) + 1)
    cause = re.sub(r" on line \d+|\. .*", "", error.msg)
    message = f"This is valid in neither Python 3 nor Python 2: {cause}. Fix the syntax first."
    return SourceError.at(path, message, error.lineno or 1, max(error.offset or 1, 1))
