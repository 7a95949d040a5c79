"""Gives the values that enter and leave a block their local names."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Container, Iterable, Iterator
from itertools import count, islice, takewhile

from tf2migrate.analysis.syntax import bindings, bound_names
from tf2migrate.analysis.values import Instance
from tf2migrate.plan.index import Index
from tf2migrate.plan.lower.executions import own_code
from tf2migrate.plan.plan import Block, Slot


def _words(node: ast.expr, index: Index) -> list[str]:
    """Names for a value in the author's own words, the best first."""
    if isinstance(node, ast.Call):
        suggested = [call.suggested_name for call in index.calls_at.get(node, ())]
        callees = (re.sub("(?<=[a-z])(?=[A-Z])", "_", w).lower() for w in _words(node.func, index))
        return [*filter(None, suggested[:1]), *islice(callees, 1)]
    if isinstance(node, ast.Attribute):
        short = node.attr.lstrip("_")
        owners = [f"{owner}_{short}" for owner in _words(node.value, index)[:1] if owner != "self"]
        return [short, *owners]
    if isinstance(node, ast.Subscript):
        key, whole = ast.unparse(node.slice), (_words(node.value, index) or ["item"])[0]
        words = {"0": "first", "1": "second", "2": "third", "3": "fourth", "-1": "last"}
        word = words.get(key) or re.sub(r"\W+", "_", key).strip("_")
        is_text = isinstance(getattr(node.slice, "value", None), str)
        return [word] * is_text + [f"{word}_{whole}" if key in words else f"{whole}_{word}"]
    return [node.id] if isinstance(node, ast.Name) else []


def as_identifier(text: str, fallback: str = "value") -> str:
    name = re.sub(r"\W+", "_", text).strip("_") if not text.isidentifier() else text
    if not name.isidentifier():
        return f"{fallback}_{name}".strip("_")
    return f"{name}_" if keyword.iskeyword(name) else name


def first_free(wishes: Iterable[str], taken: Container[str]) -> str:
    """With a number only if no wish can be had."""
    first = ""
    for wish in wishes:
        first = first or as_identifier(wish)
        if wish.isidentifier() and as_identifier(wish) not in taken:
            return as_identifier(wish)
    return next(name for number in count(2) if (name := f"{first}_{number}") not in taken)


def _wishes(slot: Slot, is_result: bool, index: Index) -> Iterator[str]:
    words = [
        w for w in _words(slot.written, index) if w.isidentifier() and not keyword.iskeyword(w)
    ]
    yield from (words := words or ["value"])
    yield from (f"{word}_{words[0]}" for word in ("new" if is_result else "given", "own", "other"))


def label_slots(block: Block, index: Index) -> None:
    slots = block.slots
    replaced = {part for slot in slots for place in slot.places for part in ast.walk(place)}
    taken = {_name_of(node) for node in own_code(block) - replaced} | {block.receiver}
    taken |= {slot.key for slot in slots if isinstance(slot.written, ast.Name)}
    # The support file has parts of these names.
    calls = (call for run in block.executions[:1] for call in run.calls if call.keeps_state)
    taken |= {"store", "once", *(call.name.rpartition(".")[2] for call in calls)}
    chosen: dict[object, str] = {}
    for slot in slots:
        key = slot if slot.is_lifted else slot.key
        if (isinstance(slot.written, ast.Name) and not slot.is_lifted) or key in chosen:
            slot.name = chosen.get(key, slot.key)
        else:
            wishes = _wishes(slot, slot in block.results, index)
            slot.name = _alias_of(slot, block) or first_free(wishes, taken)
        chosen[key] = slot.name
        taken.add(slot.name)


def _name_of(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else ""


def _stored(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that some nodes set, in whatever scope."""
    return {
        _name_of(node) for node in nodes if not isinstance(getattr(node, "ctx", None), ast.Load)
    }


def _alias_of(slot: Slot, block: Block) -> str | None:
    """For `self.loss = loss` or `x = self.x`, where one name can serve. That statement is idle."""
    for place, statement in enumerate(block.statements):
        match statement:
            case ast.Assign(targets, ast.Name(name)) if (
                targets == slot.places and len(targets) == 1
            ):
                later = (n for other in block.statements[place + 1 :] for n in ast.walk(other))
                if name not in _stored(later):
                    block.idle.append(statement)
                    return name
            case ast.Assign([ast.Name(name)], value) if [value] == slot.places and slot.holds_names:
                earlier = (n for other in block.statements[:place] for n in ast.walk(other))
                slots = (*block.parameters, *(r for r in block.results if r.may_be_unset))
                is_free = name not in {*map(_name_of, earlier), *(other.key for other in slots)}
                if is_free and not slot.is_lifted and block.statements[place + 1 :]:
                    block.idle.append(statement)
                    return name
    return None


def receiver_of(block: Block, index: Index) -> str:
    """What the builder calls its object, if the block can be a method of that."""
    method, code = block.builder, own_code(block)
    around = takewhile(lambda outer: outer is not method, index.ancestry(block.parts[0]))
    if not isinstance(method, ast.FunctionDef) or any(isinstance(n, ast.ClassDef) for n in around):
        return ""
    is_method = isinstance(index.parent(method), ast.ClassDef)
    are_bound = all(isinstance(frame.receiver, Instance) for frame in index.frames_of[method])
    first = next((given.arg for given in (*method.args.posonlyargs, *method.args.args)), "")
    body = (node for statement in method.body for node in ast.walk(statement))
    if not (is_method and are_bound) or first in _stored(body):
        return ""
    handed = {re.split(r"\W", slot.key)[0] for slot in block.parameters if not slot.may_be_unset}
    known = {first, *handed, *bound_names(block.parts), *_stored(code)}
    places = (place for slot in block.parameters if slot.holds_names for place in slot.places)
    left = code - {part for place in places for part in ast.walk(place)}
    return "" if (set(map(_name_of, left)) & bindings(method).local_names) - known else first
