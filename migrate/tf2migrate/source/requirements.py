"""Re-pinning a project's declared dependencies for TensorFlow 2."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.source.errors import SourceError
from tf2migrate.source.file import SourceFile
from tf2migrate.source.project import Project

RULE = "requirements-pin"
MESSAGE = (
    "This requirement does not ask for the TensorFlow that the converted code needs. "
    "`convert` updates it, and lifts the pins that cannot be installed beside it."
)
_TENSORFLOW_VERSION = (2, 20)
_PYTHON_VERSION = "3.11"
_NUMPY_VERSIONS = "<2.6"  # TensorFlow 2.22 fails to import with 2.6, but does not exclude it.

_DECLARES = re.compile(r".*requirements.*\.txt|setup\.py|pyproject\.toml|environment.*\.ya?ml")
_KEPT = re.compile(r"[-_.]tf1\.\w+$")
_TENSORFLOW = ("tensorflow", "tensorflow-gpu", "tensorflow-cpu")
# TensorFlow's own dependencies, and packages that are compiled against numpy or one Python.
_TIED_TO_TENSORFLOW = re.compile(
    "absl-py|astunparse|flatbuffers|gast|google-pasta|grpcio|h5py|keras|markdown|matplotlib"
    "|opencv-python|opt-einsum|pandas|pillow|protobuf|scikit-image|scikit-learn|scipy|six"
    "|tensorboard|tensorflow-base|termcolor|typing-extensions|werkzeug|wrapt"
)
_DISTRIBUTIONS = {"PIL": "pillow", "imageio": "imageio", "scipy": "scipy"}

_NAME = r"(?P<name>[A-Za-z][\w.-]*)"
_VERSIONS = r"(?P<extras>\[[\w, -]*\])?(?P<versions>(?: *,? *(?:[<>=!~]=?=?) *\d[\w.*+=]*)*)"
_START, _END = r"(?<![^\r\n])[ \t]*", r"(?=[ \t]*(?:[;#\r\n]|\Z))"
_LINE = re.compile(rf"{_START}{_NAME}{_VERSIONS}{_END}")
_LIST_ITEM = re.compile(rf"{_START}- +{_NAME}{_VERSIONS}{_END}")
_QUOTED = re.compile(rf"(?P<quote>['\"]){_NAME}{_VERSIONS}(?= *;|(?P=quote)(?! *:))")
_POETRY = re.compile(
    rf"^{_NAME} *= *(?:{{ *version *= *)?(?P<quote>['\"])(?P<versions>[\^~<>=\d*][^'\"\n]*)",
    re.MULTILINE,
)
# Where a quoted name is a requirement even without a version, unlike in `keywords`.
_REQUIREMENT_LIST = re.compile(
    r"(?i)(?:requi\w*|dependencies|\bdeps|\breqs)\w*['\"]? *[=:]\s*[\[({]"
    r"(?:\"[^\"\n]*\"|'[^'\n]*'|#.*+|[^\])}'\"#])*+"
)


@dataclass(frozen=True)
class _Requirement:
    match: re.Match[str]

    @property
    def name(self) -> str:
        return re.sub(r"[_.]", "-", self.match["name"].lower())

    @property
    def is_capped(self) -> bool:
        return bool(re.search(r"<|\^|~|(?<![>!])=|^\d", self.match["versions"]))

    @property
    def is_current_tensorflow(self) -> bool:
        lowest = re.search(r"(?:^|[>=^~]) *(\d+)\.(\d+)", self.match["versions"].split("<")[0])
        is_recent = lowest is not None and tuple(map(int, lowest.groups())) >= _TENSORFLOW_VERSION
        return is_recent and self.name != "tensorflow-gpu"


def with_requirements(project: Project, conversion: Conversion) -> Conversion:
    """The conversion, and the change that lets its programs be installed."""
    edits = [edit for change in conversion.changes for edit in change.edits]
    extra = packages_newly_needed(edits)
    pins = repin_requirements(project, conversion.programs, extra, {edit.path for edit in edits})
    changes = (*conversion.changes, pins) if pins.edits else conversion.changes
    findings = tuple(sorted(conversion.findings + pins.findings))
    return replace(conversion, changes=changes, findings=findings)


def repin_requirements(
    project: Project,
    programs: Sequence[Program],
    extra_packages: Sequence[str] = (),
    skip: Collection[str] = (),
) -> Change:
    """The new pin and the extra packages, in each file that serves a converted program."""
    edits, findings = [], []
    for path in (*project.paths, *project.other_paths):
        if path in skip or not _DECLARES.fullmatch(_file_name(path)) or _KEPT.search(path):
            continue
        served = _served_by(path, programs)
        if not any(program.status.is_rewritten for program in served):
            continue
        with suppress(SourceError):
            before = project.read_bytes(path)
            # `pip freeze` under PowerShell writes UTF-16. Latin-1 keeps any other bytes intact.
            codec = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(before[:2], "latin-1")
            text = before.decode(codec, errors="replace")
            bom = next((b for b in ("\ufeff", "\xef\xbb\xbf") if text.startswith(b)), "")
            text = text.removeprefix(bom)
            requirements = sorted(_requirements(path, text), key=lambda r: r.match.start())
            tensorflow = [r for r in requirements if r.name in _TENSORFLOW]
            if tensorflow and (new := _repin(text, requirements, extra_packages)) != text:
                edits.append(FileEdit(path, before, (bom + new).encode(codec)))
                message = MESSAGE
                if left := [p.entry for p in served if p.status is Status.REFUSED]:
                    message += f" Until it is ported, {left[0]} may need the old pins"
                    if copy := _place_for_old_pins(project, path):
                        edits.append(FileEdit(copy, None, before))
                    message += f", which stay in {copy}." if copy else "."
                findings.append(Finding(_span(path, tensorflow[0]), RULE, Kind.REWRITE, message))
    return Change(tuple(edits), tuple(findings))


def _served_by(path: str, programs: Sequence[Program]) -> list[Program]:
    """The programs with code under the file's folder, or under the nearest above that has any."""
    for folder in PurePosixPath(path).parents:
        prefix = f"{folder}/" if folder.name else ""
        if served := [p for p in programs if any(file.startswith(prefix) for file in p.files)]:
            return served
    return []


def _place_for_old_pins(project: Project, path: str) -> str | None:
    """Only a list or an environment can be installed from a file with another name."""
    stem, suffix = posixpath.splitext(path)
    copy = f"{stem}-tf1{suffix}"
    return None if suffix in (".py", ".toml") or project.exists(copy) else copy


def _file_name(path: str) -> str:
    folder, name = posixpath.split(path)
    return f"requirements-{name}" if posixpath.basename(folder) == "requirements" else name


def _requirements(path: str, text: str) -> Iterator[_Requirement]:
    if path.endswith((".txt", "ml")) and not path.endswith(".toml"):
        yield from map(
            _Requirement, (_LINE if path.endswith(".txt") else _LIST_ITEM).finditer(text)
        )
        return
    lists = [range(*match.span()) for match in _REQUIREMENT_LIST.finditer(text)]
    for match in _QUOTED.finditer(text):
        if match["versions"] or any(match.start() in extent for extent in lists):
            yield _Requirement(match)
    if path.endswith(".toml"):
        yield from map(_Requirement, _POETRY.finditer(text))


def _span(path: str, requirement: _Requirement) -> Span:
    text, (start, end) = requirement.match.string, requirement.match.span("name")
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    return Span(path, line, column, line, column + end - start)


def _repin(text: str, requirements: list[_Requirement], extra_packages: Sequence[str]) -> str:
    tensorflow = [r for r in requirements if r.name in _TENSORFLOW]
    outdated = [r for r in tensorflow if not r.is_current_tensorflow]
    replacements: list[tuple[int, int, str]] = []
    for requirement in requirements if outdated else ():
        match, versions = requirement.match, None
        if requirement in outdated:
            versions = ">={}.{}".format(*_TENSORFLOW_VERSION)
            if requirement.name == "tensorflow-gpu":  # Now part of the plain package.
                replacements.append((*match.span("name"), "tensorflow"))
        elif requirement.name == "python" and re.search(r"\b(2|3\.\d)\b", match["versions"]):
            versions = f"^{_PYTHON_VERSION}" if match.re is _POETRY else f"={_PYTHON_VERSION}"
        elif requirement.name == "numpy":
            versions = _NUMPY_VERSIONS
        elif requirement.is_capped and _TIED_TO_TENSORFLOW.fullmatch(requirement.name):
            versions = "*" if match.re is _POETRY else ""
        if versions is not None:
            replacements.append((*match.span("versions"), versions))
    if missing := sorted(set(extra_packages) - {r.name for r in requirements}):
        replacements.append(_insertion(tensorflow[0].match, missing))
    for start, end, new in sorted(replacements, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _insertion(tensorflow: re.Match[str], packages: list[str]) -> tuple[int, int, str]:
    """New requirements go before TensorFlow's, in the same form."""
    text, start = tensorflow.string, tensorflow.start()
    newline = "\r\n" if "\r\n" in text else "\n"
    if tensorflow.re is _POETRY:
        return start, start, "".join(f'{name} = "*"{newline}' for name in packages)
    if tensorflow.re is _QUOTED:
        quote, indent = tensorflow["quote"], text[text.rfind("\n", 0, start) + 1 : start]
        if not re.search(r"[\[(,]\s*(#.*\s*)*\Z", text[:start]):
            return start, start, ""  # A lone string: there is no list to add to.
        separator = " " if indent.strip() else newline + indent
        return start, start, "".join(f"{quote}{name}{quote},{separator}" for name in packages)
    lead = text[start : tensorflow.start("name")]
    return start, start, "".join(f"{lead}{name}{newline}" for name in packages)


def packages_newly_needed(edits: Iterable[FileEdit]) -> list[str]:
    """What the new code uses, the old code did not, and TensorFlow does not install."""
    needed: set[str] = set()
    for edit in edits:
        if b"tf.summary." in edit.after:
            needed.add("tensorboard")
        for module, distribution in _DISTRIBUTIONS.items():
            is_new = module.encode() in edit.after and module.encode() not in (edit.before or b"")
            if is_new and module in _imported_packages(edit):
                needed.add(distribution)
    return sorted(needed)


def _imported_packages(edit: FileEdit) -> Iterator[str]:
    with suppress(SourceError):
        for node in SourceFile(edit.path, edit.after).parents:
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]
