"""Applies the rules for other libraries and for Python 2 by names alone, with no analysis."""

import ast
from collections.abc import Mapping, Sequence

from tf2migrate.analysis.syntax import bound_names
from tf2migrate.analysis.trace import Frame, Refusal, Trace
from tf2migrate.analysis.values import Scope
from tf2migrate.bridge.imports import imports_in
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.library_edits import DryRun, LibraryEdits
from tf2migrate.emit.symbols import FileSymbols, Spellings
from tf2migrate.rule import Program, Rule
from tf2migrate.source import SourceFile


class UnanalysedFiles:
    """Some files, and the names that they get from one another."""

    def __init__(self, sources: Sequence[SourceFile]) -> None:
        trace = Trace({source.path: source for source in sources})
        self.draft = Draft(trace)
        self.scopes: dict[Editor, Scope] = {}
        self.imported: dict[str, str] = {}  # By any of the files: the dotted name.
        own = {}
        for editor in self.draft.editors.values():
            frame = Frame(editor.source.tree, editor.source, None)
            frame.scope = self.scopes[editor] = Scope(frame)
            trace.modules.append(frame)
            frame.scope.star_imports = _star_imports(editor)
            own[editor] = bound_names(editor.source.tree.body)
            self.imported |= _outside_names(editor.source.tree, self.imported)
        everywhere = set().union(*own.values())
        self._inherited: dict[Editor, dict[str, str]] = {}
        for editor, scope in self.scopes.items():
            brought = everywhere - own[editor] if scope.star_imports else set()
            self._inherited[editor] = {n: self.imported[n] for n in brought & self.imported.keys()}
            for name in own[editor] | brought:
                scope.cell(name)

    def symbols(self, editor: Editor, spellings: Spellings) -> FileSymbols:
        return FileSymbols(editor, self.scopes[editor], spellings, self._inherited[editor])

    def edit(self, rules: Sequence[Rule], spellings: Spellings, dry_run: DryRun) -> list[Refusal]:
        """Returns what has no rewrite."""
        draft = self.draft
        for rule in rules:
            for check in rule.checks:
                check(Program(rule, draft.trace, draft.editors, True, draft.findings))
        edits = _Edits(self, spellings, dry_run)
        edits.apply()
        return edits.refusals


class _Edits(LibraryEdits):
    def __init__(self, files: UnanalysedFiles, spellings: Spellings, dry_run: DryRun) -> None:
        self.unanalysed = files
        self.refusals: list[Refusal] = []
        super().__init__(files.draft, spellings, dry_run)

    def _symbols(self, editor: Editor) -> FileSymbols:
        return self.unanalysed.symbols(editor, self.spellings)

    def _give_up(self, editor: Editor, node: ast.AST, refusal: Refusal) -> None:
        self.refusals.append(refusal)


def _star_imports(editor: Editor) -> list[str]:
    found = imports_in(editor.source.tree)
    return [getattr(s, "module", "") or "" for s in found if s.names[0].name == "*"]


def _outside_names(tree: ast.Module, earlier: Mapping[str, str]) -> dict[str, str]:
    """What a module's top level imports, or takes from that, as in `slim = tf.contrib.slim`."""
    names: dict[str, str] = {}
    for statement in tree.body:
        match statement:
            case ast.Import(aliases):
                names |= {a.asname: a.name for a in aliases if a.asname}
                names |= {a.name: a.name for a in aliases if not a.asname}
            case ast.ImportFrom(str(module), aliases, 0):
                new = (a for a in aliases if (a.asname or a.name) not in earlier)
                names |= {a.asname or a.name: f"{module}.{a.name}" for a in new}
            case ast.Assign([ast.Name(name)], ast.Attribute() as value):
                first, _, rest = ast.unparse(value).partition(".")
                if first in names and rest.replace(".", "_").isidentifier():
                    names[name] = f"{names[first]}.{rest}"
    return names
