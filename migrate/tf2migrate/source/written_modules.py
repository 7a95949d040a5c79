"""Modules that exist as a notebook's `%%writefile` cells, and are converted as files."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.source.decoding import as_saved, decode
from tf2migrate.source.discovery import looks_like_tensorflow1
from tf2migrate.source.errors import SourceError
from tf2migrate.source.notebook import Notebook
from tf2migrate.source.project import Project

_HEADER = re.compile(
    r"\s*%%(?:(?:write)?file +(?P<append>-a |--append )? *['\"]?(?P<name>.+\.py)['\"]? *"
    r"|(?:script +)?python[\d.]*\b.*)\n"
)
_WORST_FIRST = (Status.REFUSED, Status.BRIDGED, Status.PARTIAL, Status.CONVERTED, Status.UNCHANGED)


@dataclass(frozen=True)
class _Module:
    path: str
    notebook: Notebook
    cell: int
    header: str
    code: bytes
    is_appended: bool

    def span(self, line: int = 0, column: int = 1) -> Span:
        """Where a line of the code lies in the notebook; line 0 is the magic's."""
        position = self.notebook.position_in_cell(self.cell, self.header.count("\n") + line, column)
        return Span(self.notebook.path, *position, *position)


def with_written_modules(
    project: Project,
    entries: Sequence[str],
    convert: Callable[[Project, Sequence[str]], Conversion],
) -> Conversion:
    """What `convert` makes of the project, with each such cell as a file and then a cell again.

    A notebook and its modules count as one program, which is converted whole or left whole.
    """
    modules = list(_modules(project))
    if not modules:
        return convert(project, entries)
    left = dict(_unfit(project, modules))
    while True:
        cells = {m.path: m for m in modules if m.notebook.path not in left and not m.is_appended}
        named = [path for path, module in cells.items() if module.notebook.path in entries]
        unfolded = project.with_files({path: module.code for path, module in cells.items()})
        unfolded = unfolded.working_on({*project.paths, *cells} - left.keys())
        chosen = [entry for entry in (*entries, *named) if entry not in left]
        done = convert(unfolded, chosen) if chosen or not entries else Conversion((), (), ())
        done = _folded(project, done, cells)
        notebooks = {module.notebook.path for module in cells.values()}
        edited = {edit.path for change in done.changes for edit in change.edits}
        halves = [p for p in done.programs if p.entry in notebooks and p.status is Status.REFUSED]
        if not edited.intersection(program.entry for program in halves):
            break
        left |= {p.entry: tuple(f for f in p.findings if f.kind is Kind.MANUAL) for p in halves}
    left = {path: why for path, why in left.items() if not entries or path in entries}
    refused = [Program(path, (path,), Status.REFUSED, why) for path, why in left.items()]
    return replace(
        done,
        programs=tuple(sorted((*done.programs, *refused), key=lambda program: program.entry)),
        findings=tuple(sorted(set(done.findings).union(*left.values()))),
    )


def _modules(project: Project) -> Iterator[_Module]:
    for path in (path for path in project.paths if path.endswith(".ipynb")):
        with suppress(SourceError):
            raw = project.read_bytes(path)
            if not (re.search(rb"%%(writefile|file|python|script)", raw) and b"tensorflow" in raw):
                continue
            notebook = Notebook(path, raw)
            for cell, source in notebook.sources().items():
                if header := _HEADER.match(source):
                    name = header["name"] or f"{posixpath.basename(path)[:-6]}-cell-{cell}.py"
                    written = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                    code = as_saved(source[header.end() :])
                    yield _Module(written, notebook, cell, header[0], code, bool(header["append"]))


def _unfit(
    project: Project, modules: Sequence[_Module]
) -> Iterator[tuple[str, tuple[Finding, ...]]]:
    """The notebooks whose TF1 modules do not each have one text, at one known place."""
    versions = Counter(path for path, _ in {(module.path, module.code) for module in modules})
    for module in (m for m in modules if looks_like_tensorflow1(m.code)):
        name = posixpath.basename(module.path)
        if module.is_appended or versions[module.path] > 1:
            why = (
                f"More than one cell writes {name}. Give each file one cell, and a name of its own."
            )
        elif re.match(r"[/~]|\.\./|.*[${]", module.path):
            why = (
                f"This writes {name} to a place outside the project. Write it beside the notebook."
            )
        elif project.exists(module.path) and not _is_saved(project, module):
            why = f"{module.path} is not what this cell writes. Run the cell, or remove the file."
        else:
            continue
        yield module.notebook.path, (Finding(module.span(), "unreadable", Kind.MANUAL, why),)


def _is_saved(project: Project, module: _Module) -> bool:
    with suppress(SourceError):
        return project.text_of(module.path).strip() == decode("", module.code).text.strip()
    return False


def _folded(project: Project, done: Conversion, cells: Mapping[str, _Module]) -> Conversion:
    def home(path: str) -> str:
        return cells[path].notebook.path if path in cells else path

    def moved(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        return tuple(sorted({_in_notebook(f, cells.get(f.span.path)) for f in findings}))

    programs: dict[str, Program] = {}
    for program in done.programs:
        other = programs.get(home(program.entry), program)
        files = (*other.files, *program.files)
        programs[home(program.entry)] = Program(
            home(program.entry),
            tuple(dict.fromkeys([*map(home, files), *filter(project.exists, files)])),
            min(other.status, program.status, key=_WORST_FIRST.index),
            moved((*other.findings, *program.findings)),
            other.uses_input or program.uses_input,
            other.plan or program.plan,
        )
    changes: list[Change] = []
    for change in done.changes:  # Those that end up in one notebook become one.
        homes = {home(edit.path) for edit in change.edits}
        for other_change in [c for c in changes if homes & {home(e.path) for e in c.edits}]:
            changes.remove(other_change)
            change = Change(
                other_change.edits + change.edits, other_change.findings + change.findings
            )
        changes.append(change)
    folded = [Change(_edits(project, c.edits, cells), moved(c.findings)) for c in changes]
    return replace(
        done,
        programs=tuple(programs.values()),
        changes=tuple(folded),
        findings=moved(done.findings),
    )


def _in_notebook(finding: Finding, module: _Module | None) -> Finding:
    if module is None:
        return finding
    line = module.header.count("\n") + finding.span.line
    message = f"In cell {module.cell}, line {line}: {finding.message}"
    return replace(
        finding, span=module.span(finding.span.line, finding.span.column), message=message
    )


def _edits(
    project: Project, edits: Sequence[FileEdit], cells: Mapping[str, _Module]
) -> tuple[FileEdit, ...]:
    files = {edit.path: edit for edit in edits if edit.path not in cells}
    for edit in (edit for edit in edits if edit.path in cells):
        module = cells[edit.path]
        path, before = module.notebook.path, module.notebook.raw
        notebook = Notebook(path, files[path].after if path in files else before)
        code = decode(edit.path, edit.after).text.removesuffix("\n")
        source = module.header + code + "\n" * module.code.endswith(b"\n")
        files[path] = FileEdit(path, before, notebook.with_sources({module.cell: source}))
        if project.exists(edit.path) and _is_saved(project, module):  # An earlier run wrote it.
            files[edit.path] = replace(edit, before=project.read_bytes(edit.path))
    return tuple(files.values())
