"""Names for new functions and attributes, in the author's own words."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice, pairwise, takewhile

from tf2migrate.analysis.classes import foreign_base
from tf2migrate.analysis.values import Class
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor, as_identifier
from tf2migrate.plan.plan import Block

# Base classes from libraries call these, or have them.
_HOOKS = """apply_gradients compute_gradients compute_loss compute_mask compute_metrics predict_step
test_step train train_step optimizer loss name run trainable update variables weights""".split()
_TRAINING_WORDS = re.compile(r"(^|_)(train\w*|opt\w*|ops?|steps?|update)")
_OP_ENDINGS = re.compile(r"_?(op|ops|step|steps)$")


class Naming:
    ORDINALS = tuple("second third fourth fifth sixth seventh eighth ninth tenth".split())

    def __init__(self, draft: Draft) -> None:
        self.draft, self.index = draft, draft.index
        self._members = {name for editor in draft.editors.values() for name in editor.members}
        self._given: dict[object, set[str]] = defaultdict(set)
        self._is_shared = len(draft.editors) > 1 and any(
            alias.name == "*"
            for editor in draft.editors.values()
            for alias in editor.source.nodes(ast.alias)
        )

    def local(self, editor: Editor, scope: ast.AST, wishes: Iterable[str]) -> str:
        """A name in a function or a module. Two functions may use the same one."""
        is_module = isinstance(scope, ast.Module)
        key = None if is_module and self._is_shared else scope
        inner = (
            names
            for place, names in list(self._given.items())
            if isinstance(place, ast.AST)
            and (self.index.is_inside(place, scope) or self.index.is_inside(scope, place))
        )
        taken = set().union(self._given[key], *inner)
        name = _first_free(
            wishes,
            lambda n: (
                n not in taken
                and n != "run_step"
                and (n not in editor.variables or n in editor.generated)
            ),
        )
        self._given[key].add(name)
        editor.variables.add(name)
        editor.generated.add(name)
        return name

    def member(self, owner: ast.AST | None, wishes: Iterable[str]) -> str:
        """A name in a class. It is free in every class that shares an object with that one."""
        related = {owner}
        for cls in self.draft.trace.facts.classes:
            lineage = {base.node for base in cls.ancestry if isinstance(base, Class)}
            related |= lineage if owner in lineage else set()
        taken = self._members.union(_HOOKS if self._has_foreign_base(related) else ())
        taken = taken.union(*(self._given["member", other] for other in related))
        name = _first_free(wishes, lambda n: n not in taken)
        self._given["member", owner].add(name)
        return name

    def _has_foreign_base(self, related: set[ast.AST | None]) -> bool:
        classes = self.draft.trace.facts.classes
        return any(foreign_base(cls) for cls in classes if cls.node in related)

    def for_block(self, block: Block) -> Iterator[str]:
        subjects = list(dict.fromkeys(self.subjects(block)))
        calls = [call for run in block.executions[:1] for call in run.calls]
        actions = [call.suggested_action for call in calls if call.suggested_action]
        subject = subjects[0] if subjects else ""
        inputs = [slot.name for slot in block.parameters if slot.holds_names]
        if not block.acts:
            verb = "compute" if subjects or not actions else actions[-1]
            yield f"compute_{subject or 'result'}" if verb == "compute" else verb
        elif "apply_gradients" in actions:
            verb, subject = "train", _TRAINING_WORDS.sub("", subject).strip("_")
            yield f"train_{subject}".strip("_")
            yield f"apply_{subject}_gradients".replace("__", "_")
            yield from (f"minimize_{name}" for name in inputs[:1] if block.gradient)
        else:
            verb, subject = "run", _OP_ENDINGS.sub("", subject) or "update"
            yield from [subject] * (subject not in subjects) + [f"run_{subject}"]
        callees = (frame.node for run in block.executions[:1] for frame in islice(run.frames, 1))
        helpers = [_noun(getattr(callee, "name", "")) for callee in callees]
        *inner, outer = self.contexts(block)
        wishes = [f"{verb}_{word}{end}" for word in inner for end in (f"_{subject}", "")]
        wishes += [f"{verb}_{outer}_{subject}"] * bool(outer and subject)
        wishes += (f"{verb}_{other}" for other in (*subjects[1:], *helpers))
        wishes += (f"{verb}_{subject}_{'from' if subject else 'for'}_{name}" for name in inputs)
        wishes += (f"{verb}_{word}_{subject}" for word in (outer, *self.ORDINALS))
        rows = ([word for word in wish.split("_") if word] for wish in wishes)
        yield from ("_".join(words) for words in rows if 1 < len(words) == len(set(words)))

    def subjects(self, block: Block) -> Iterator[str]:
        """What the block's results are called, the most telling first."""
        results = [slot for slot in reversed(block.results) if slot.holds_names]
        for slot in sorted(results, key=lambda slot: not slot.is_read):
            if word := getattr(slot.written, "attr", slot.name).strip("_"):
                yield word
        calls = self.index.calls_at.get(block.expression or block.builder, ())
        called = [call.suggested_name or call.name.rpartition(".")[2] for call in calls[:1]]
        if block.expression and isinstance(self.index.parent(block.expression), ast.Call):
            yield from called
        for outer in self.index.ancestry(block.expression):
            if isinstance(outer, ast.keyword) and outer.arg:
                yield outer.arg
            elif isinstance(outer, ast.Assign):
                without_indices = re.sub(r"\[[^'\]]*\]", "", ast.unparse(outer.targets[0]))
                yield as_identifier(re.findall(r"\w+", f"value {without_indices}")[-1].lstrip("_"))
            elif isinstance(outer, ast.Return) and isinstance(block.builder, ast.FunctionDef):
                yield _noun(block.builder.name)
            if isinstance(outer, ast.stmt):
                break
        yield from called

    def contexts(self, block: Block) -> list[str]:
        """The branches and scopes that the author has put around a block, and last its function."""
        found = []
        around = takewhile(lambda n: n is not block.builder, self.index.ancestry(block.parts[-1]))
        for inner, outer in pairwise(around):
            if isinstance(outer, ast.If) and inner in outer.body:
                found += _case_of(outer.test)
            for item in getattr(outer, "items", ()):
                found += _text_of(*getattr(item.context_expr, "args", ())[:1])
        name = getattr(block.builder, "name", "__")
        return [*found, "" if name.startswith("__") else _noun(name)]


def _text_of(node: ast.expr | None = None) -> list[str]:
    text = node.value if isinstance(node, ast.Constant) else None
    return [as_identifier(text.lower())] if isinstance(text, str) and text else []


def _case_of(test: ast.expr) -> list[str]:
    """A word for the branch that a test opens: `adam` for `kind == "adam"`."""
    match test:
        case ast.Compare(_, [ast.Eq()], [choice]) if _text_of(choice):
            return _text_of(choice)
        case ast.Compare(setting, [ast.Gt() | ast.IsNot()], [ast.Constant(0 | None)]):
            return _case_of(setting)
        case ast.Name(name) | ast.Attribute(attr=name):
            return [re.sub(r"^_*(use|is|has|do)_", "", name).strip("_")]
    return []


def _noun(function: str) -> str:
    return (
        re.sub(r"^_*((build|create|make|add|get|define|init|setup|compute)_)?", "", function)
        or function
    )


def _first_free(wishes: Iterable[str], is_free: Callable[[str], bool]) -> str:
    first = ""
    for wish in wishes:
        first = first or wish
        if wish.isidentifier() and is_free(as_identifier(wish)):
            return as_identifier(wish)
    base = as_identifier(first)
    return next(name for name in (f"{base}_{number}" for number in count(2)) if is_free(name))
