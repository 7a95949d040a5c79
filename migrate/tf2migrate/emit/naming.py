"""Names for new functions and attributes, in the author's own words."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import PurePath

from tf2migrate.analysis.classes import foreign_base
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.values import Class
from tf2migrate.emit.draft import Draft
from tf2migrate.plan.lower.labels import as_identifier, first_free
from tf2migrate.plan.plan import Block, Slot
from tf2migrate.plan.tree import callee_name, is_target, last_name

# Base classes from libraries call these, or have them.
_HOOKS = """apply_gradients compute_gradients compute_loss compute_mask compute_metrics predict_step
test_step train train_step optimizer loss name run trainable update variables weights""".split()
_TRAINING_WORDS = re.compile(
    r"(^|_)(train[a-z]*|opt[a-z]*|steps?|ops?|updates?|minimize|appl[a-z]*|expr|grad[a-z]*)(?![a-z])"
)
_BLAND = re.compile(
    r"graph|model|net(work)?|main|build|\w*[cg]pu_\d+|reduce_\w+|\w+_scope|cast|range|len|format"
)
_SHORT = 12
_VERBS = "reshape stack unstack concat split slice squeeze transpose tile gather pad".split()
_OP_ENDINGS = re.compile(r"_?(op|ops|step|steps)$")


class Naming:
    ORDINALS = tuple("second third fourth fifth sixth seventh eighth ninth tenth".split())

    def __init__(self, draft: Draft) -> None:
        self.draft, self.index = draft, draft.index
        self._written = {name for editor in draft.editors.values() for name in editor.members}
        self._locals: dict[ast.AST | None, set[str]] = defaultdict(set)
        self._members: dict[ast.AST, set[str]] = defaultdict(set)
        self._sharing = {  # The modules on either side of an `import *`.
            name
            for path, editor in draft.editors.items()
            for statement in editor.source.nodes(ast.ImportFrom)
            if statement.names[0].name == "*"
            for name in (PurePath(path).stem, (statement.module or "").rpartition(".")[2])
        }

    def name_in(self, scope: ast.AST, wishes: Iterable[str]) -> str:
        choose = self._member if isinstance(scope, ast.ClassDef) else self._local
        return choose(scope, map(as_identifier, wishes))

    def _local(self, scope: ast.AST, wishes: Iterable[str]) -> str:
        """A name in a function or a module. Two functions may use the same one."""
        editor = self.draft.editor_of(scope)
        stem = PurePath(editor.source.path).stem
        is_shared = stem in self._sharing or (stem == "__init__" and self._sharing)
        key = None if isinstance(scope, ast.Module) and is_shared else scope
        taken = {"run_step", *self._locals[key], *(editor.variables - editor.generated)}
        for place, names in self._locals.items():
            if place and (self.index.is_inside(place, scope) or self.index.is_inside(scope, place)):
                taken |= names
        name = first_free(wishes, taken)
        self._locals[key].add(name)
        editor.variables.add(name)
        editor.generated.add(name)
        return name

    def _member(self, owner: ast.AST, wishes: Iterable[str]) -> str:
        """A name in a class. It is free in every class that shares an object with that one."""
        related, classes = {owner}, self.draft.trace.facts.classes
        for cls in classes:
            lineage = {base.node for base in cls.ancestry if isinstance(base, Class)}
            related |= lineage if owner in lineage else set()
        hooks = _HOOKS if any(foreign_base(cls) for cls in classes if cls.node in related) else ()
        name = first_free(wishes, self._written.union(hooks, *(self._members[c] for c in related)))
        self._members[owner].add(name)
        return name

    def for_block(self, block: Block) -> Iterator[str]:
        subjects = list(dict.fromkeys(self.subjects(block)))
        calls = [call for run in block.executions[:1] for call in run.calls]
        actions = [call.suggested_action for call in calls if call.suggested_action]
        subject = subjects[0] if subjects else ""
        given = [slot for slot in block.parameters if slot.holds_names]
        inputs = [slot.name for slot in given if slot.name.strip("_")]
        operations = _operations(block.parts[-1])
        ops = [slot for slot in block.results if slot.is_op]
        ends_in_tensor = not (ops or block.gives_op or any(c.suggested_action for c in calls[-1:]))
        if block.acts and "apply_gradients" in actions:
            updates = [word for word in subjects if re.search("train|opt|step|update", word)]
            named = [*updates, *map(_word, ops), subject * bool(block.expression)][0]
            verb, subject = "train", _TRAINING_WORDS.sub("", named).strip("_")
            yield f"train_{subject}".strip("_")
            yield f"apply_{subject}_gradients".replace("__", "_")
            yield from (f"{'minimize' if block.gradient else 'apply'}_{n}" for n in inputs[:1])
        elif block.acts and not (subject and ends_in_tensor):
            verb, subject = "run", _OP_ENDINGS.sub("", subject) or "update"
            yield from [subject] * (subject not in subjects) + [f"run_{subject}"]
        elif actions and not subjects:
            verb = actions[-1]
            of_inputs = [f"summarize_{_word(slot)}" for slot in given if verb == "add_summaries"]
            yield from [*of_inputs, verb] if len(of_inputs) == 1 else [verb, *of_inputs]
        else:
            verb = "compute"
            yield from _added_terms(block, operations)
            losses = [_word(s) for s in block.results if s.is_read and s.name in ("loss", "cost")]
            if losses and subject not in losses:
                yield f"compute_{losses[0]}" + f"_and_{subject}" * (len(subject) <= _SHORT)
            yield f"compute_{subject or next(iter(operations), 'result')}"
        callees = (frame.node for run in block.executions[:1] for frame in islice(run.frames, 1))
        helpers = [_noun(getattr(callee, "name", "")) for callee in callees]
        *inner, outer = self.contexts(block)
        wishes = [f"{verb}_{word}{end}" for word in inner for end in (f"_{subject}", "")]
        wishes += (f"{word}_{subject}" for word in operations[:1] if word in _VERBS)
        wishes += [f"{verb}_{outer}_{subject}"] * bool(outer and subject)
        wishes += (f"{verb}_{other}" for other in (*subjects[1:], *helpers))
        wishes += (f"{verb}_{subject}_without_{word}" for word in self._switched_off(block))
        wishes += (f"{verb}_{word}" for word in operations[:1] if verb == "compute")
        wishes += (f"{verb}_{subject}_{'from' if subject else 'on'}_{name}" for name in inputs)
        wishes += (f"{verb}_{word}_{subject}" for word in (outer, *self.ORDINALS))
        rows = ([word for word in wish.split("_") if word] for wish in wishes)
        yield from ("_".join(words) for words in rows if 1 < len(words) == len(set(words)))

    def subjects(self, block: Block) -> Iterator[str]:
        """What the block's results are called, the most telling first."""
        results = [slot for slot in block.results if slot.holds_names]
        yield from filter(_tells, map(_word, sorted(results, key=_rank)))
        if not (node := block.expression):
            return
        calls = self.index.calls_at.get(node, ())
        called = [call.suggested_name or call.name.rpartition(".")[2] for call in calls[:1]]
        user = self.index.parent(node)
        if isinstance(user, ast.Call) and not isinstance(self.index.parent(user), ast.Expr):
            yield from called
        editor, statement = self.draft.editors[block.source.path], self.index.statement_of(node)
        around = self.index.ancestry(node, statement)
        yield from (outer.arg for outer in around if isinstance(outer, ast.keyword) and outer.arg)
        yield from filter(_tells, editor.assigned_at(node))
        if isinstance(statement, ast.Return) and isinstance(block.builder, ast.FunctionDef):
            yield "output" if block.builder.name == "__call__" else _noun(block.builder.name)
        yield from called

    def contexts(self, block: Block) -> list[str]:
        """The branches and scopes that the author has put around a block, and last its function."""
        found = []
        for inner, outer in pairwise(self.index.ancestry(block.parts[-1], block.builder)):
            if isinstance(outer, ast.If) and inner in outer.body:
                found += _case_of(outer.test)
            for item in getattr(outer, "items", ()):
                found += _text_of(*getattr(item.context_expr, "args", ())[:1])
        name = getattr(block.builder, "name", "__")
        own = "" if name.startswith("__") or _BLAND.fullmatch(_noun(name)) else _noun(name)
        return [*(word for word in found if not _BLAND.fullmatch(word)), own]

    def _switched_off(self, block: Block) -> Iterator[str]:
        """The setting in whose `else` a block stands."""
        outer = self.index.parent(self.index.statement_of(block.parts[0]))
        if isinstance(outer, ast.If) and is_path(outer.test):
            yield from _case_of(outer.test) if block.line > outer.body[-1].lineno else ()


def _word(slot: Slot) -> str:
    written = slot.written
    while isinstance(written, ast.Subscript) and isinstance(written.slice, ast.Name):
        written = written.value
    return (last_name(written) or slot.name).strip("_")


def _tells(word: str) -> bool:
    return word not in ("", "i", "j", "k", "result", "unused")


def _rank(slot: Slot) -> tuple[bool, int, int]:
    """What is read, then what is set last, and of a tuple, the first."""
    stores = filter(is_target, slot.places)
    line, column = max(((p.lineno, p.col_offset) for p in stores), default=(0, 0))
    return not slot.is_read, -line, column


def _operations(code: ast.AST) -> list[str]:
    """The functions that some code calls, the outermost first, without those that say little."""
    names = (callee_name(node).strip("_") for node in ast.walk(code))
    return [n.partition("_with_")[0] for n in names if n and not _BLAND.fullmatch(n)]


def _added_terms(block: Block, operations: list[str]) -> list[str]:
    """`add_l2_loss` for `loss += l2_loss(w)`."""
    match block.statements:
        case [ast.AugAssign(op=ast.Add())]:
            return [f"add_{word}" for word in operations[:1] if "_" in word]
    return []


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
    verbs = "build|create|construct|make|add|get|define|init|setup|compute"
    return re.sub(rf"^_*(({verbs})_)?|_op$", "", function) or function
