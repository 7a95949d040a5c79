"""All that a rule needs. See docs/writing-rules.md.

A rule says what a construct means, by the value that its function returns, and how TF2 spells it,
by what it tells the `Call`.
"""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from tf2migrate.analysis.call import Call, maker_of
from tf2migrate.analysis.eager.records import (
    EagerTrace,
    Event,
    Gradient,
    LayerCall,
    Mode,
    Optimizer,
    Tape,
    Use,
)
from tf2migrate.analysis.gradient_flow import Flow, cut_of, names_of
from tf2migrate.analysis.graph import (
    Node,
    Role,
    Trait,
    ancestors,
    differentiable_ancestors,
    in_order,
    nodes_in,
)
from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import (
    Action,
    Frame,
    Guards,
    Read,
    Refusal,
    Run,
    Site,
    Trace,
    conflict,
)
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Const,
    Container,
    Entry,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Unknown,
    Value,
    either,
    options,
    within,
)
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import GAP, Lines, indented
from tf2migrate.emit.text import View
from tf2migrate.findings import Finding, Kind

__all__ = [
    "GAP",
    "NONE",
    "Action",
    "Argument",
    "Call",
    "Const",
    "Container",
    "EagerProgram",
    "Editor",
    "Entry",
    "Event",
    "Example",
    "External",
    "Flow",
    "Frame",
    "Function",
    "Gradient",
    "Guards",
    "Handle",
    "Instance",
    "Items",
    "Kind",
    "LayerCall",
    "Lines",
    "Mode",
    "Node",
    "Optimizer",
    "Place",
    "Program",
    "Read",
    "Refusal",
    "Role",
    "Rule",
    "Run",
    "Site",
    "Sources",
    "Tape",
    "Trace",
    "Trait",
    "Unknown",
    "Use",
    "Value",
    "View",
    "Write",
    "ancestors",
    "conflict",
    "cut_of",
    "differentiable_ancestors",
    "either",
    "indented",
    "is_path",
    "names_of",
    "in_order",
    "maker_of",
    "nodes_in",
    "options",
    "within",
]

Model = Callable[[Call], Value | None]
M = TypeVar("M", bound=Model)
T = TypeVar("T")


@dataclass(frozen=True)
class Example:
    """A whole program, and what `convert` makes of it; None where it leaves it alone."""

    before: str
    after: str | None = None

    def __post_init__(self) -> None:
        for name in ("before", "after"):
            if text := getattr(self, name):
                object.__setattr__(self, name, textwrap.dedent(text).lstrip("\n"))


@dataclass(frozen=True)
class Symbol:
    """What a rule knows about one name."""

    rule: Rule
    model: Model | None = None
    reference: str | None = None  # TF2's text for it, also where it is passed around.
    parameters: str | None = None
    is_attribute: bool = False
    advice: str | None = None


@dataclass
class Program:
    """What a rule that looks at a whole program is given."""

    rule: Rule
    trace: Trace
    editors: Mapping[str, Editor]
    builds_graph: bool  # It is TF1 code with sessions, rather than TF2 code.
    findings: list[Finding]
    is_repaired: bool = False  # An earlier round of repairs has changed it.

    @property
    def has_old_libraries(self) -> bool:
        """Whether it was written for the numpy and pandas of TF1's years."""
        return self.builds_graph or self.trace.bare_is_tf1

    def editor(self, frame: Frame) -> Editor:
        return self.editors[frame.source.path]

    def cached(self, compute: Callable[[Program], T]) -> T:
        """What `compute` gives for this program, worked out once for each analysis of it."""
        return self.trace.remember(compute, lambda: compute(self))

    def report(self, frame: Frame, node: ast.AST, message: str, kind: Kind | None = None) -> None:
        span = frame.source.span(node)
        self.findings.append(Finding(span, self.rule.id, kind or self.rule.kind, message))

    def report_lost(self, site: Site, problem: str, advice: str) -> None:
        """Report a gradient that stays lost. Other repairs must not pass for a mended program."""
        self.report(site.frame, site.node, f"{problem} {advice}")
        if self.is_repaired:
            message = f"A gradient would still be lost here after the repairs. {advice}"
            self.report(site.frame, site.node, message, Kind.MANUAL)


@dataclass
class EagerProgram(Program):
    """A TF2 program, with its tapes, optimizers and `tf.function`s followed."""

    trace: EagerTrace

    def flows(self) -> list[Flow]:
        """How the gradient flows for each request to a tape whose result the program uses."""
        return list(self.trace.cached(_flows))

    def refuse(self, site: Site, problem: str, advice: str) -> None:
        """Report a fault that stops the program, and has no sound repair."""
        self.report(site.frame, site.node, f"{problem} {advice}")
        message = f"This cannot run as written, and has no safe automatic repair. {advice}"
        self.report(site.frame, site.node, message, Kind.MANUAL)


def _flows(trace: EagerTrace) -> list[Flow]:
    used = {need for node in trace.nodes for need in node.inputs}
    used.update(t for e in trace.events if e.kind == "value" for t in e.tensors)
    return [
        Flow(gradient)
        for gradient in trace.gradients
        if (tape := gradient.tape) and tape.entries and tape.is_followed
        if tape.is_new or gradient.site.frame.function or used.intersection(gradient.results)
    ]


@dataclass
class Sources:
    """A program's files before any analysis, for rules that need only their text."""

    rule: Rule
    editors: Mapping[str, Editor]
    is_tf1: bool  # Plain `tf` means TensorFlow 1.
    builds_graph: bool
    pinned: Callable[[str], tuple[int, ...] | None]  # A package's version in the requirements.
    is_old: bool = False  # A rule has found that it is written for an old release of a library.
    findings: list[Finding] = field(default_factory=list)
    _shared: dict[object, Any] = field(default_factory=dict)

    def shared(self, make: Callable[[Sources], T]) -> T:
        """What `make` gives, made once for all rules."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(T, self._shared[make])

    def report(
        self, editor: Editor, node: ast.AST, message: str | None = None, kind: Kind | None = None
    ) -> None:
        span, rule = editor.source.span(node), self.rule
        self.findings.append(Finding(span, rule.id, kind or rule.kind, message or rule.message))


@dataclass(frozen=True)
class SourceCheck:
    word: str
    order: int
    function: Callable[[Sources], None]


EagerCheck = Callable[[EagerProgram], None]


@dataclass(eq=False)
class Rule:
    id: str
    message: str
    explanation: str = ""
    kind: Kind = Kind.REWRITE
    examples: list[Example] = field(default_factory=list)
    symbols: dict[str, Symbol] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    checks: list[Callable[[Program], None]] = field(default_factory=list)
    source_checks: list[SourceCheck] = field(default_factory=list)
    eager_checks: list[tuple[int, EagerCheck]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.explanation = textwrap.dedent(self.explanation).strip()

    def call(
        self, *names: str, parameters: str | None = None, reference: str | None = None
    ) -> Callable[[M], M]:
        """Model calls of `names`: dotted symbols, or methods as `Kind.method`.

        Arguments are bound to `parameters`, by default those of the TF 1.15 symbol.
        """

        def register(model: M) -> M:
            self.symbols.update(dict.fromkeys(names, Symbol(self, model, reference, parameters)))
            return model

        return register

    def support(self, parts: Mapping[str, str]) -> Callable[[M], M]:
        """Model symbols that parts of the support file replace, arguments unchanged."""

        def register(model: M) -> M:
            for name, part in parts.items():
                self.symbols[name] = Symbol(self, model, f"support.{part}")
            return model

        return register

    def attribute(self, *names: str, reference: str | None = None) -> Callable[[M], M]:
        """Model reads of a constant such as `tf.AUTO_REUSE`, or of `Kind.attribute`."""

        def register(model: M) -> M:
            symbol = Symbol(self, model, reference, is_attribute=True)
            self.symbols.update(dict.fromkeys(names, symbol))
            return model

        return register

    def rename(self, names: Mapping[str, str]) -> None:
        """Symbols that only moved. `import:scipy.integrate:simpson` names one in another module."""
        self.symbols.update({old: Symbol(self, reference=new) for old, new in names.items()})

    def alias(self, names: Mapping[str, str]) -> None:
        """Other names for symbols or whole modules."""
        self.aliases.update(names)

    def manual(self, names: Iterable[str], advice: str) -> None:
        """Symbols, or whole modules, that have no sound rewrite."""
        self.symbols.update(dict.fromkeys(names, Symbol(self, advice=advice)))

    def check(self, function: Callable[[Program], None]) -> Callable[[Program], None]:
        """Run `function` on each analysed program."""
        self.checks.append(function)
        return function

    def source_check(self, word: str, order: int) -> Callable[[Callable[[Sources], None]], None]:
        """Run a function before the analysis, on each program whose text has `word`.

        Lower orders come first. Those of order 0 only look, and also run for the bridge.
        """
        return lambda function: self.source_checks.append(SourceCheck(word, order, function))

    def eager_check(self, order: int = 100) -> Callable[[EagerCheck], EagerCheck]:
        """Run a function on each TF2 program, lower orders first.

        Once one edits the program, it is analysed anew and the checks start again.
        """

        def register(function: EagerCheck) -> EagerCheck:
            self.eager_checks.append((order, function))
            return function

        return register
