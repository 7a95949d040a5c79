"""Bridges programs: they keep their graphs, and run on today's libraries."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.finder import BRIDGE_MODULE
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.trace import Trace
from tf2migrate.bridge import imports, names
from tf2migrate.bridge.bridge_file import conflict
from tf2migrate.bridge.library_edits import UnanalysedFiles
from tf2migrate.emit.editor import Editor
from tf2migrate.engine.attempt import Outcome
from tf2migrate.engine.catalog import BUILT_IN, Catalog, load_rules
from tf2migrate.engine.dialect import Dialect, detect
from tf2migrate.engine.programs import Programs
from tf2migrate.engine.support_home import support_home
from tf2migrate.engine.validation import validate
from tf2migrate.findings import BRIDGE_GAP, UNREACHED_CODE, Finding, Kind, Span, losses
from tf2migrate.rule import Rule
from tf2migrate.source import SourceFile

_FAMILIES = (f"{BUILT_IN}.convert.libraries", f"{BUILT_IN}.convert.python2")
_LOST_BY_TF2 = re.compile(r"\.(contrib|estimator|v1\.layers|rnn_cell|v1\.keras|examples)\b")
_OWN_GRAPH = re.compile(r"\.(Graph|disable_eager_execution|disable_v2_behavior)$")
_EAGER = re.compile(r"^[^#\n]*(GradientTape\(|\.numpy\(\)|@tf\.function)", re.M)
_SWITCHES_EAGER_OFF = re.compile(r"disable_(eager_execution|v2_behavior)\(")
_EAGER_ON_TF1 = re.compile(r"tf2\.(contrib\.eager\.)?enable_eager_execution")
_FOR_TF2 = re.compile(r"\b(disable_eager_execution|GradientTape|set_seed|tf\.function)\b")
_CATCHES_ABSENCE = re.compile(r"None|\b(Exception|AttributeError|ImportError|ModuleNotFound)")
_TESTS_PRESENCE = re.compile(r"version|hasattr\(|\bdir\(", re.IGNORECASE)


def library_rules() -> Sequence[Rule]:
    return load_rules(packages=_FAMILIES)


class _LibraryCatalog(Catalog):
    """Knows the other libraries alone, and leaves TensorFlow's and Keras's names to the bridge."""

    def _root(self, name: str) -> str:
        return f"bridge.{name}" if name in imports.LIBRARIES else super()._root(name)

    def rule_of(self, name: str) -> tuple[str, str]:
        return super().rule_of("numpy.float" if name == "import" else name)


class Bridger:
    def __init__(
        self,
        programs: Programs,
        disabled: Collection[str],
        under_keras: Callable[[str], int | None],
    ) -> None:
        """`under_keras` gives the major version of TensorFlow, for an entry that needs Keras 2."""
        self.under_keras = under_keras
        self.programs, self.project, self.disabled = programs, programs.project, disabled
        self._dialects: dict[tuple[str, ...], Dialect] = {}
        self._plain_names: dict[str, str | None] = {}

    @cached_property
    def _catalog(self) -> Catalog:
        rules = [r for r in library_rules() if r.id not in self.disabled]
        return _LibraryCatalog(rules, True, self.disabled)

    def _dialect_of(self, paths: tuple[str, ...]) -> Dialect:
        if paths not in self._dialects:
            self._dialects[paths] = detect([self.project.load(p) for p in paths], self._catalog)
        return self._dialects[paths]

    def _dialect(self, entry: str) -> Dialect:
        """One file often settles it, and entries share their files."""
        paths = tuple(filter(self.edits, self.programs.files(entry)))
        if any(self._dialect_of((path,)) == Dialect(True, True) for path in paths):
            return Dialect(True, True)
        return self._dialect_of(self.programs.files(entry))

    def edits(self, path: str) -> bool:
        """Whether bridging may change what a module means to a native program."""
        return self.programs.outline(path).uses_tensorflow

    def _plain_name(self, entry: str) -> str | None:
        """What the bridge calls this program's `tensorflow`; None if it can do without."""
        if entry not in self._plain_names:
            is_tf1 = self._dialect(entry).bare_is_tf1
            self._plain_names[entry] = "tensorflow" if is_tf1 else self._name_beside_compat(entry)
        return self._plain_names[entry]

    def _name_beside_compat(self, entry: str) -> str | None:
        files = UnanalysedFiles([self.project.load(path) for path in self.programs.files(entry)])
        roots = {"tensorflow": "tf2", "keras": "keras"}
        used = {n.dotted for e in files.scopes for n in names.names_in(files, e, roots, set())}
        if any(map(_EAGER_ON_TF1.fullmatch, used)):
            return "tensorflow"
        builds_graph = self._dialect(entry).builds_graph
        lacks_graph = builds_graph and not any(map(_OWN_GRAPH.search, used))
        uses_keras = any("keras" in name.split(".") for name in used)
        is_for_tf2 = any(_FOR_TF2.search(editor.source.text) for editor in files.scopes)
        is_unclear = not is_for_tf2 and not used.isdisjoint(names.OF_EITHER_VERSION)
        if lacks_graph or any(map(_LOST_BY_TF2.search, used)):
            return "tf2"
        if builds_graph and (uses_keras or is_unclear):
            return "tf2"
        text = "".join(editor.source.text for editor in files.scopes)
        is_newer = is_for_tf2 or _EAGER.search(text) or _SWITCHES_EAGER_OFF.search(text)
        if not is_newer and names.uses_members_of_tf1(files, used):
            return "tensorflow"
        version = self.under_keras(entry) if uses_keras else None
        return {1: "tensorflow", 2: "tf2", None: None}[version]

    def obstacle(self, entry: str) -> Finding | None:
        """The bridge switches to graph mode, which an eager TF2 program cannot run in."""
        if self._plain_name(entry) != "tf2":
            return None
        text = "".join(map(self.project.text_of, self.programs.files(entry)))
        if not _EAGER.search(text) or _SWITCHES_EAGER_OFF.search(text):
            return None
        message = (
            "This program runs eagerly on TensorFlow 2, and the bridge is for graphs. Convert it, "
            "or run it as it is with the package tf-keras and TF_USE_LEGACY_KERAS=1."
        )
        return Finding(Span(entry, 1, 1, 1, 1), BRIDGE_GAP, Kind.MANUAL, message)

    def is_old(self, entry: str) -> bool:
        """Whether the program was written for TF1, or for the libraries of its days."""
        for path in self.programs.files(entry):
            self.project.load(path)  # One that cannot be read is the caller's to report.
        if self._dialect(entry).builds_graph or self._plain_name(entry):
            return True
        files = UnanalysedFiles([self.project.load(path) for path in self.programs.files(entry)])
        each = (files.symbols(editor, self._catalog) for editor in files.scopes)
        return any(not s.is_as_written(mention) for s in each for mention in s.mentions())

    def bridge(self, entries: Sequence[str]) -> tuple[Outcome, dict[str, set[str]]]:
        """The new texts, and for each bridge file the names that it must have."""
        paths = dict.fromkeys(path for entry in entries for path in self.programs.files(entry))
        files = UnanalysedFiles([self.project.load(path) for path in paths])
        roots = self._roots(entries)
        own = {part for path in paths for part in path.removesuffix(".py").split("/")}
        used = [
            n for e in files.scopes for n in names.names_in(files, e, roots[e.source.path], own)
        ]
        refusals = files.edit(self._catalog.rules, self._catalog, self._dry_run)
        gaps = [*self._gaps(files, used, own), *(refusal.finding for refusal in refusals)]
        gaps += self._conflicts(entries, used)
        gaps += losses(files.draft.findings)
        edits = [finding for finding in files.draft.findings if finding.kind is not Kind.MANUAL]
        outcome = Outcome(findings=[*edits, *_weighed(gaps, files)])
        home = support_home(self.programs, entries, [path for path in paths if roots[path]])
        for path, editor in files.draft.editors.items():
            source = editor.source
            if editor.edited:
                text = editor.result()
                outcome.support |= editor.support_paths
                validate(source, text)
                source = source.with_text(text)
            text = imports.redirected(source, home.prefix(path) + BRIDGE_MODULE, roots[path])
            if text != editor.source.text or source.was_python2:
                outcome.texts[path] = text
        wanted = names.wanted(used)
        places = (posixpath.join(folder, f"{BRIDGE_MODULE}.py") for folder in home.folders)
        return outcome, {path: set(wanted) for path in places if used}

    def _roots(self, entries: Sequence[str]) -> dict[str, dict[str, str]]:
        """For each file, the name in the bridge of each library that it is to get from there."""
        roots: dict[str, dict[str, str]] = {}
        for entry in entries:
            plain, finder = self._plain_name(entry), self.programs.finder(entry)
            libraries = [n for n in imports.LIBRARIES if not finder.top_level(n, entry, False)]
            own = {n: n if n == "keras" else plain for n in libraries if plain}
            for path in self.programs.files(entry):
                if roots.get(path, {}).get("tensorflow") != "tensorflow":
                    roots[path] = own or roots.get(path, {})
        return roots

    def _gaps(
        self, files: UnanalysedFiles, used: list[names.Name], own: set[str]
    ) -> Iterator[Finding]:
        is_for_tf2 = any(_FOR_TF2.search(editor.source.text) for editor in files.scopes)
        reasons = [(name, names.gap_at(name, is_for_tf2)) for name in used]
        found = [(n.editor, n.node, why) for n, why in (*reasons, *names.lost_members(files, used))]
        found += [(e, *gap) for e in files.scopes for gap in names.libraries_of_tf1(e, own)]
        for editor, node, reason in found:
            if reason:
                rule = UNREACHED_CODE if _allows_for_absence(editor, node) else BRIDGE_GAP
                yield Finding(editor.source.span(node), rule, Kind.MANUAL, reason)

    def _conflicts(self, entries: Sequence[str], used: list[names.Name]) -> Iterator[Finding]:
        of_keras = [name for name in used if "keras." in name.dotted]
        for entry in entries if of_keras else ():
            own = [n for n in of_keras if n.editor.source.path in self.programs.files(entry)]
            if reason := conflict({name.dotted for name in own}):
                yield Finding(Span(entry, 1, 1, 1, 1), BRIDGE_GAP, Kind.MANUAL, reason)

    def _dry_run(self, editor: Editor, node: ast.expr, name: str) -> Call:
        interpreter = Interpreter(self._catalog, self.project.load, Trace())
        return interpreter.dry_run(editor.source, node, name)


def _allows_for_absence(editor: Editor, node: ast.AST) -> bool:
    """Whether the code is written for several versions, and has another way."""
    for outer in editor.ancestry(node):
        if isinstance(outer, ast.Try) and all(s.end_lineno == s.lineno for s in outer.body):
            caught = (ast.unparse(h.type) if h.type else "None" for h in outer.handlers)
            if any(map(_CATCHES_ABSENCE.search, caught)) and len(outer.body) < 4:
                return True
        if isinstance(outer, ast.If | ast.IfExp) and _TESTS_PRESENCE.search(
            ast.unparse(outer.test)
        ):
            return True
    return False


def _weighed(gaps: list[Finding], files: UnanalysedFiles) -> Iterator[Finding]:
    """A gap does not count in a function or class that nothing names."""
    sources = {editor.source.path: editor.source for editor in files.scopes} if gaps else {}
    words = Counter(word for s in sources.values() for word in re.findall(r"\w+", s.text))
    for gap in gaps:
        name = _definition_at(sources[gap.span.path], gap.span)
        if name and words[name] == 1:
            message = f"{gap.message} Nothing in the program names `{name}`."
            yield replace(gap, rule=UNREACHED_CODE, message=message)
        else:
            yield gap if gap.rule == UNREACHED_CODE else replace(gap, rule=BRIDGE_GAP)


def _definition_at(source: SourceFile, span: Span) -> str | None:
    """The plain function whose body holds a place. `tf.app.run` calls `main` unnamed."""
    for node in source.tree.body:
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and node.name != "main":
            if node.body[0].lineno <= span.line <= (node.end_lineno or 0):
                return node.name
    return None
