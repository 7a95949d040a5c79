"""Edits to one call that several rules can add to. The layout and the comments stay."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tf2migrate.rule import Editor, View

Text = Callable[[], str]
Part = ast.AST | Text | str

_VIEW = View(is_setup=True)
_UP_TO_COMMA = re.compile(r"(?:#.*|[^,#])*")
_UP_TO_BRACKET = re.compile(r"(?:#.*|[^(#])*\(")
_GAP = re.compile(r"(?:#.*|\s)*")


def text_of(editor: Editor, template: str, *parts: Part) -> Text:
    """The template in the file's terms, with the parts, as they end up, for its `{}`."""
    pieces = editor.code(template).split("{}")

    def render(part: Part) -> str:
        if isinstance(part, ast.AST):
            return editor.standalone(part, editor.render(part, _VIEW))
        return part if isinstance(part, str) else part()

    return lambda: "".join(a + b for a, b in zip(pieces, [*map(render, parts), ""], strict=True))


def literal(node: ast.AST | None) -> object:
    """The value of a literal, and Ellipsis for anything else."""
    try:
        return ast.literal_eval(node) if isinstance(node, ast.expr) else ...
    except (ValueError, TypeError):
        return ...


@dataclass(eq=False)
class Argument:
    name: str | None  # The parameter that it fills, once that is known.
    keyword: str | None
    node: ast.expr | None  # None once the value is no longer the author's.
    value: Text
    stars: str = ""
    lead: str = " "
    trail: str = ""
    equals: str = "="


class CallEdit:
    def __init__(self, editor: Editor, node: ast.Call) -> None:
        self.editor, self.node = editor, node
        self.callee: Text | None = None
        self.wrappers: list[Callable[[Text], Text]] = []
        self.edits = 0
        written: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
        written.sort(key=lambda each: (each.lineno, each.col_offset))
        self._written = written
        self.arguments = [self._argument(each) for each in written]
        self._original = list(self.arguments)
        self._opening = self._closing = ""

    def _argument(self, node: ast.expr | ast.keyword) -> Argument:
        if isinstance(node, ast.keyword):
            text = text_of(self.editor, "{}", node.value)
            return Argument(node.arg, node.arg, node.value, text, "" if node.arg else "**")
        if isinstance(node, ast.Starred):
            return Argument(None, None, node.value, text_of(self.editor, "{}", node.value), "*")
        return Argument(None, None, node, text_of(self.editor, "{}", node))

    # Reading.

    def bind(self, parameters: Iterable[str]) -> "CallEdit":
        """Name the positional arguments, as far as no star hides their places."""
        for argument, name in zip(self.arguments, parameters, strict=False):
            if argument.keyword or argument.stars or name.startswith("*"):
                break
            argument.name = argument.name or name
        return self

    def find(self, name: str) -> Argument | None:
        return next((argument for argument in self.arguments if argument.name == name), None)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __getitem__(self, name: str) -> ast.expr | None:
        return argument.node if (argument := self.find(name)) else None

    def constant(self, name: str, default: object = None) -> object:
        return literal(self[name]) if name in self else default

    @property
    def has_stars(self) -> bool:
        return any(argument.stars for argument in self.arguments)

    @property
    def positional(self) -> list[Argument]:
        return [each for each in self.arguments if not each.keyword and not each.stars]

    # Editing.

    def call(self, template: str, *parts: Part) -> None:
        """Call something else."""
        self.callee = text_of(self.editor, template, *parts)
        self._register()

    def wrap(self, template: str, *parts: Part) -> None:
        """The call takes the template's first place."""
        self.wrappers.append(lambda inner: text_of(self.editor, template, inner, *parts))
        self.editor.code(template)
        self._register()

    def set(self, name: str, template: str, *parts: Part) -> None:
        """Give an argument another value, or add it."""
        value = text_of(self.editor, template, *parts)
        self._register()
        if argument := self.find(name):
            argument.node, argument.value = None, value
        else:
            self.arguments.append(Argument(name, name, None, value))

    def change(self, name: str, template: str) -> None:
        """Put something around an argument, if it is there."""
        if argument := self.find(name):
            self.set(name, template, argument.value)

    def rename(self, old: str, new: str) -> None:
        if argument := self.find(old):
            self._register()
            argument.name, argument.keyword = new, argument.keyword and new

    def take(self, name: str) -> Text | None:
        """Remove an argument. Positional ones after it get their keywords."""
        if not (argument := self.find(name)):
            return None
        self._register()
        self.use_keywords(self.arguments.index(argument))
        self.arguments.remove(argument)
        return argument.value

    def use_keywords(self, start: int) -> None:
        for argument in self.arguments[start:]:
            if argument.name and not argument.keyword:
                self._register()
                argument.keyword = argument.name

    def prepend(self, part: Part) -> None:
        self._register()
        first = Argument(None, None, None, text_of(self.editor, "{}", part))
        if self.arguments:
            first.lead = _GAP.match(self.arguments[0].lead)[0]  # type: ignore[index]
            if not first.lead.startswith("\n"):
                self.arguments[0].lead, first.lead = " " + self.arguments[0].lead, ""
        self.arguments.insert(0, first)

    # Text.

    def _register(self) -> None:
        self.edits += 1
        if self.edits == 1:
            self._lay_out()
            self.editor.replace(self.node, lambda _: self._text())

    def _lay_out(self) -> None:
        """Note what stands between the arguments: spaces, comments and brackets."""
        text, extent = self.editor.text, self.editor.extent
        (start, end), (first, position) = extent(self.node), extent(self.node.func)
        opening = _UP_TO_BRACKET.match(text, position)
        assert opening
        self._before, self._opening, position = text[start:first], opening[0], opening.end()
        for node, argument in zip(self._written, self._original, strict=True):
            (begin, _), (inner, after) = extent(node), extent(argument.node or node)
            if after == end:  # A generator that shares the call's brackets.
                argument.lead, position = "", end - 1
                break
            argument.lead = text[position:begin]
            if argument.keyword or argument.stars:
                argument.equals = text[begin + len(argument.keyword or argument.stars) : inner]
            trail = _UP_TO_COMMA.match(text, after, end - 1)
            assert trail
            argument.trail, position = trail[0], min(trail.end() + 1, end - 1)
        self._closing = text[position : end - 1]
        if self._original and text[position - 1] == ",":
            self._closing = "," + self._closing
        elif self._original:
            last = self._original[-1]
            cut = re.match(r"(?:(?:#.*\n|\s)*\))*", last.trail)
            assert cut
            last.trail, self._closing = cut[0], last.trail[cut.end() :]

    def _argument_text(self, argument: Argument, index: int) -> str:
        gap = _GAP.match(argument.lead)
        assert gap
        lead, brackets = gap[0], argument.lead[gap.end() :]
        if index == 0 and "\n" not in lead or index == 0 and self._hangs():
            lead = "" if "#" not in lead else lead
        elif not lead:
            lead = " " if argument is self._original[0] else ""
        elif argument not in self._original and index and self._is_one_a_line():
            lead = "\n" + self._original[-1].lead.rpartition("\n")[2]
        head = f"{argument.keyword}{argument.equals}" if argument.keyword else ""
        head = head or argument.stars and argument.stars + argument.equals.lstrip("=")
        return f"{lead}{head}{brackets}{argument.value()}{argument.trail}"

    def _hangs(self) -> bool:
        return (
            bool(self._original)
            and self.editor.extent(self._written[0])[0]
            == (self.editor.extent(self.node.func)[1] + len(self._opening))
            and self.arguments[0] in self._original
        )

    def _is_one_a_line(self) -> bool:
        return len(self._original) > 1 and all("\n" in each.lead for each in self._original[1:])

    def _text(self) -> str:
        ordered = sorted(self.arguments, key=lambda each: each.stars == "**")
        inside = ",".join(self._argument_text(each, index) for index, each in enumerate(ordered))
        closing = self._closing if ordered else self._closing.lstrip(",")
        if self.callee:
            head = f"{self.callee()}("
        else:
            head = self._before + self.editor.render(self.node.func, _VIEW) + self._opening
        text: Text = f"{head}{inside}{closing})".__str__
        for wrapper in self.wrappers:
            text = wrapper(text)
        return text()
