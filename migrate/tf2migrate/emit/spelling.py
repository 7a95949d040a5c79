"""Applies the spellings that rules gave to calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.call import Call, Spelling
from tf2migrate.analysis.syntax import is_path
from tf2migrate.emit.arguments import with_arguments
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import Lines
from tf2migrate.emit.text import View
from tf2migrate.plan.dropped import FIELD


def agreed_spelling(calls: list[Call], reference: Callable[[str], str | None]) -> Spelling | None:
    """The one edit that suits every evaluation of an expression, if it needs any."""
    spellings = set()
    for call in calls:
        spelling = call.spelling
        if spelling.callee and spelling.callee == reference(call.name):
            spelling = replace(spelling, callee=None)
        if call.written:
            spellings.add(spelling)
        elif spelling != Spelling():
            raise call.refuse(
                f"{call.name} is called indirectly here, and its TF2 form differs. Call it by "
                "name, or wrap it in a function."
            )
    if len(spellings) > 1:
        raise calls[0].refuse(
            f"This line calls {calls[0].name} in several ways that TF2 spells differently. Write "
            "one call for each."
        )
    return next(iter(spellings - {Spelling()}), None)


def is_atom(node: ast.AST) -> bool:
    atoms = ast.Call | ast.Subscript | ast.List | ast.Dict | ast.ListComp | ast.Attribute
    return is_path(node) or isinstance(node, atoms | ast.Constant)


def _inserted(editor: Editor, node: ast.expr, view: View, left: str, right: str) -> str:
    """An argument's text, bracketed if what stands around it could bind tighter."""
    text = editor.standalone(node, editor.render(node, view))
    delimited = left.rstrip()[-1:] in ("", *"([,=:") and right.lstrip()[:1] in ("", *")],")
    wrapped = isinstance(node, ast.Tuple | ast.GeneratorExp)
    return text if delimited or wrapped or is_atom(node) else f"({text})"


def fill(editor: Editor, call: Call, template: str, view: View) -> str:
    code = editor.code(template)

    def field(match: re.Match[str]) -> str:
        name = match[1]
        if name == "tape" and call.tape:
            return call.tape
        if name == "positional" and isinstance(call.site.node, ast.Call):
            return ", ".join(editor.render(given, view) for given in call.site.node.args)
        if node := call.source_of(name):
            return _inserted(editor, node, view, code[: match.start()], code[match.end() :])
        if name in call.bound:
            raise call.refuse(
                f"The argument {name} of {call.name} is not written at the call. Spell it out."
            )
        return view.inputs.get(editor.local(name), editor.local(name))

    return FIELD.sub(field, code)


def apply_spelling(editor: Editor, call: Call, spelling: Spelling) -> None:
    node = call.site.node
    parent = editor.parents[node]
    if spelling.removed:
        if isinstance(parent, ast.Expr) and node not in editor.block_roots:
            editor.remove(parent)
        elif isinstance(parent, ast.withitem):
            if isinstance(parent.optional_vars, ast.Subscript):
                raise call.refuse(
                    "TF2 has no use for this `with`, so it cannot set an item. Use a plain name "
                    "after `as`."
                )
            editor.drop_item(parent)
        else:
            editor.replace(node, call.leftover)
    elif (expression := spelling.expression) is not None:
        sample = re.sub(r"import:[\w.]+:", "", FIELD.sub("x", expression))
        compound = not is_atom(ast.parse(sample, mode="eval").body)
        loose = isinstance(parent, ast.stmt | ast.keyword | ast.List | ast.Tuple) or (
            isinstance(parent, ast.Call) and parent.func is not node
        )
        form = f"({expression})" if compound and not loose else expression
        editor.replace(node, partial(fill, editor, call, form))
        if call.takes_first_item:
            editor.replace(parent, partial(editor.render, node))
        statement, before = editor.statement_of(node), partial(_before, editor, call)
        if spelling.statements and node in editor.block_roots:
            editor.preludes[node] = before
        elif spelling.statements:
            editor.rewrite(statement, lambda view: before(view) + editor.unchanged(statement, view))
    elif isinstance(node, ast.Call):
        if spelling.callee:
            editor.replace(node.func, partial(fill, editor, call, spelling.callee))
        if spelling.arguments:
            editor.replace(node, partial(_edit_arguments, editor, call, node))
    if spelling.wrapper:
        editor.wrap(node, editor.code(spelling.wrapper), is_innermost=True)


def _before(editor: Editor, call: Call, view: View) -> Lines:
    texts = (fill(editor, call, template, view) for template in call.spelling.statements)
    return [line for text in texts for line in editor.to_lines(text, call.site.node)]


def _edit_arguments(editor: Editor, call: Call, node: ast.Call, view: View) -> str:
    written = sorted([*node.args, *(keyword.value for keyword in node.keywords)], key=editor.extent)
    # Only the frame of the call is edited; each part is a name that stands for its text.
    parts = list[ast.AST]([*written, node.func])
    stand_ins = {part: f"part_{index}_" for index, part in enumerate(parts)}
    for part in stand_ins:
        editor.touch(part)
    bare = {part: editor.in_place_of(part, name) for part, name in stand_ins.items()}
    frame = editor.written(node, View(bare))
    texts = {name: editor.render(part, view) for part, name in stand_ins.items()}
    edits = {edit.node: edit for edit in call.spelling.arguments if edit.node}
    kept: dict[int, str | None] = {}  # The place of each argument that stays, and its new keyword.
    for index, part in enumerate(written):
        edit = edits.get(part)
        if edit and edit.template is None:
            continue
        if edit and edit.template:
            left, found, right = edit.template.partition("{}")
            inner = _inserted(editor, part, view, left, right) if found else ""
            texts[stand_ins[part]] = inner.join(fill(editor, call, t, view) for t in (left, right))
        kept[index] = edit.keyword if edit else None
    added = {}
    for index, edit in enumerate(e for e in call.spelling.arguments if not e.node):
        texts[f"part_new{index}_"] = fill(editor, call, edit.template or "", view)
        added[f"part_new{index}_"] = edit.keyword
    code = with_arguments(frame, kept, added)
    return re.sub(r"\bpart_\w+_\b", lambda match: texts.get(match[0], match[0]), code)
