"""Whether a program ran on Python 2, which then also holds for its files that Python 3 parses."""

import ast
import re

from tf2migrate.rule import Frame, Program

MODULES = {
    "cPickle": "pickle",
    "Queue": "queue",
    "ConfigParser": "configparser",
    "cStringIO": "io",
    "StringIO": "io",
    "__builtin__": "builtins",
    "copy_reg": "copyreg",
    "Tkinter": "tkinter",
    "urlparse": "urllib.parse",
    "httplib": "http.client",
}
_RENAMED_KEYWORD = re.compile(r"\b(async|await)_")  # Such a file may be for Python 3.6.


def _fails_on_python3(module: Frame) -> bool:
    source = module.source
    if source.was_python2:
        return not _RENAMED_KEYWORD.search(source.text)
    imports = (s for s in source.tree.body if isinstance(s, ast.Import))
    return any(alias.name in MODULES for statement in imports for alias in statement.names)


def _is_always_imported(module: Frame) -> bool:
    around = module.caller.action.chain() if module.caller else ()
    return not any(a.guards or isinstance(a.statement, ast.Try | ast.Pass) for a in around)


def ran_on_python2(program: Program) -> bool:
    return any(_fails_on_python3(one) and _is_always_imported(one) for one in program.trace.modules)


def _has_true_division(module: ast.Module) -> bool:
    futures = (s for s in module.body if isinstance(s, ast.ImportFrom) and s.module == "__future__")
    return any(alias.name == "division" for statement in futures for alias in statement.names)


def rounds_quotients(program: Program, module: Frame) -> bool:
    """Whether `/` gave an integer for two integers in this file."""
    is_classic = program.cached(ran_on_python2) and not _has_true_division(module.source.tree)
    return is_classic or module.source.classic_division
