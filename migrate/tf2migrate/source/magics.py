"""Masking IPython's syntax as Python, and putting it back.

A magic or shell line becomes a string statement, `"ipython: %matplotlib inline"`: it does nothing,
may stand wherever a statement may, and carries its own text wherever it is moved.
"""

import ast
import json
import re
from contextlib import suppress

from tf2migrate.source.decoding import split_lines
from tf2migrate.source.lines import LineScanner, indentation

_STRING = r'"ipython: (?:[^"\\\n]|\\.)*"'
_MASKED_LINE = re.compile(rf"^([ \t]*)({_STRING})$", re.MULTILINE)
_MASKED_VALUE = re.compile(rf"get_ipython\(\)\.run_cell\(({_STRING})\)")
_MASKED_TIMER = re.compile(r"^([ \t]*)(.*?)  # ipython: (%time\w*(?: .*)?)$", re.MULTILINE)

_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun")
_ESCAPED = re.compile(
    r"[%!?]|[\w.*]+\?\??\s*$|(?:pip3?|conda|cd|ls|cat|mkdir|rm|cp|mv) +(?:[\w~'\"]|\.\.|[-./]\S)"
)
# In a cell of one line, IPython takes a magic's name without its `%`.
_AUTOMAGIC = re.compile(
    r"(?:ls|ll|pwd|who|whos|who_ls|history|lsmagic)(?: +[^\s=(].*)?"
    r"|(?:aimport|alias|autoreload|autosave|config|env|less|load|load_ext|man|matplotlib|more"
    r"|notebook|pdb|pinfo|popd|precision|prun|pushd|pylab|reload_ext|reset|rmdir|run|set_env|store"
    r"|sx|system|tensorboard|tensorflow_version|time|timeit|unload_ext|xmode) +(?:[\w'\"]|-[\w-]).*"
)
_PROMPTS = (
    (re.compile(r">>>(?: |$)"), re.compile(r"^[ \t]*(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)),
    (re.compile(r"In \[\d+\]: "), re.compile(r"^(?:In \[\d+\]:|[ \t]*\.{3,}:) ?", re.MULTILINE)),
)
_ASSIGNED = re.compile(r"([\w.]+(?:\s*,\s*[\w.]+)*\s*=\s*)([!%].*)", re.DOTALL)
_TIMED = re.compile(r"(%time(?:it)?(?: +-[nrp] *\d+| +-[qo])*) +([^#\n]+)$")


def holds_python(cell: str) -> bool:
    """False for a cell that a magic such as `%%bash` hands to another language."""
    magic = re.match(r"\s*%%(\w+)", cell)
    return magic is None or magic[1] in _PYTHON_CELL_MAGICS


def mask(cell: str) -> str:
    """The cell as Python, with as many lines."""
    if _AUTOMAGIC.fullmatch(only := cell.strip()) and not _is_about_a_variable(only):
        return cell.replace(only, _mask_automagic(only))
    for first, prompt in _PROMPTS:  # A session that was pasted.
        if any(first.match(line.lstrip()) for line in cell.lstrip().split("\n")[:2]):
            cell = prompt.sub("", cell)
    masked, scanner, in_magic = [], LineScanner(), False
    # IPython takes the indentation of the first line that is not blank off all lines.
    margin = indentation(next((line for line in split_lines(cell) if line.strip()), ""))
    for line in (line.removeprefix(margin) for line in split_lines(cell)):
        indent, code = indentation(line), line.lstrip(" \t").removesuffix("\n")
        if in_magic:
            masked.append(f"# ipython continued:{line}")
        elif scanner.at_statement and (python := _mask_statement(code)):
            masked.append(f"{indent}{python}\n")
        else:
            scanner.feed(line)
            masked.append(line)
            continue
        in_magic = code.endswith("\\")
    return "".join(masked)


def _is_about_a_variable(code: str) -> bool:
    """As `run if ready else wait` is. `ls -l` is valid Python too, but nobody means that."""
    return _is_statement(code) and not re.match(r"\w+(?: +-[\w-]|$)", code)


def _mask_automagic(code: str) -> str:
    timed = _TIMED.match(f"%{code}")
    return (timed and _mask_statement(timed[0])) or _quote(code)


def _mask_statement(code: str) -> str | None:
    if (timed := _TIMED.match(code)) and _is_statement(timed[2]):
        return f"{timed[2]}  # ipython: {timed[1]}"
    if assigned := _ASSIGNED.match(code):
        return f"{assigned[1]}get_ipython().run_cell({_quote(assigned[2])})"
    if _ESCAPED.match(code) and not (code[0].isalpha() and _is_statement(code)):
        return _quote(code)
    return None


def _quote(code: str) -> str:
    return json.dumps(f"ipython: {code}", ensure_ascii=False)


def _unquote(literal: str) -> str:
    return str(json.loads(literal)).removeprefix("ipython: ")


def _is_statement(code: str) -> bool:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return bool(ast.parse(code).body)
    return False


def unmask(code: str) -> str:
    def timer(match: re.Match[str]) -> str:
        # A line magic cannot time a statement that now takes several lines.
        return (
            f"{match[1]}{match[3]} {match[2]}" if _is_statement(match[2]) else match[1] + match[2]
        )

    code = _MASKED_TIMER.sub(timer, code)
    code = _MASKED_LINE.sub(lambda match: match[1] + _unquote(match[2]), code)
    code = _MASKED_VALUE.sub(lambda match: _unquote(match[1]), code)
    return re.sub(r"^[ \t]*# ipython continued:", "", code, flags=re.MULTILINE)
