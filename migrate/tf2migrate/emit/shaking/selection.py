"""Which pieces and parameters are in use: the least set that the programs' uses leave closed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from tf2migrate.emit.shaking.cutting import Cut, cut
from tf2migrate.emit.shaking.features import FEATURES
from tf2migrate.emit.shaking.pieces import Piece, owner_of, pieces_of
from tf2migrate.emit.shaking.uses import ANY_CLASS, ANY_MEMBER, Use
from tf2migrate.emit.support_parts import Import, load_parts

_Index = dict[tuple[str, bool], list[Use]]  # By name, and whether that is a member's.


@dataclass
class Selection:
    """It alone decides the file's text, and can be read back from that text."""

    passed: dict[Piece, set[str]] = field(default_factory=dict)  # Each piece's parameters in use.
    asked_for: set[str] = field(default_factory=set)

    def cut(self, piece: Piece) -> Cut:
        passed = self.passed[piece]
        constants = {(name, value) for name, value in piece.options.items() if name not in passed}
        for attribute, (init, option) in piece.owner.kept_options.items() if piece.owner else ():
            if option not in self.passed[init] and f"self.{attribute}" in piece.text:
                constants.add((f"self.{attribute}", init.options[option]))
        unmet = (marker for marker in piece.markers if not any(map(self._has, marker.split(", "))))
        return cut(piece, frozenset(constants), frozenset(unmet))

    def _has(self, condition: str) -> bool:
        """Whether a marker's definition, method or `function(parameter)` is in use."""
        is_hidden = condition.startswith("_") or condition in FEATURES
        if is_hidden and condition in self.asked_for:
            return True
        label, _, parameter = condition.removesuffix(")").partition("(")
        named = (passed for piece, passed in self.passed.items() if piece.label == label)
        return any(not parameter or parameter in passed for passed in named)

    def _dropped(self, piece: Piece) -> frozenset[str]:
        return frozenset({*piece.options, *self.cut(piece).unread} - self.passed[piece])

    def text(self, piece: Piece) -> str:
        return self.cut(piece).text(self._dropped) if piece in self.passed else ""

    def imports(self) -> set[Import]:
        texts = ((piece, text) for piece in self.passed if (text := self.text(piece)))
        return {one for piece, text in texts for one in piece.imports_for(piece.as_module(text))}

    def widened(self, uses: Iterable[Use]) -> Selection:
        """With all that these uses need."""
        known = set(uses)
        passed = {piece: set(names) for piece, names in self.passed.items()}
        asked_for = {use.name for use in known if not use.is_member}
        asked_for.update(FEATURES if any(use.name == ANY_MEMBER for use in known) else ())
        wider = Selection(passed, asked_for)
        size = None
        while size != (size := (len(known), len(passed), sum(map(len, passed.values())))):
            index: _Index = {}
            for use in known:
                index.setdefault((use.name, use.is_member), []).append(use)
            wider._add_pieces(index, {use.name for use in known if use.is_import})
            for piece in passed:
                wider._add_parameters(piece, index)
            for each in [wider.cut(piece) for piece in passed]:
                known |= each.uses
                for callee, name in each.passed:
                    passed.get(callee, set()).add(name)
        return wider

    def _add_pieces(self, index: _Index, imported: set[str]) -> None:
        parts = load_parts()
        if unknown := imported - parts.keys():
            raise ValueError(f"No support part is named {', '.join(sorted(unknown))}")
        wanted = imported | {piece.part.names[0] for piece in self.passed}
        wanted |= {base.node.name for o in map(owner_of, wanted) if o for base in o.lineage}
        for piece in (piece for name in wanted for piece in pieces_of(parts[name])):
            is_named = any((name, True) in index for name in _member_names(piece))
            if piece.comes_with_class or is_named:
                self.passed.setdefault(piece, set())

    def _add_parameters(self, piece: Piece, index: _Index) -> None:
        passed, owner = self.passed[piece], piece.owner
        own = [use for key in _callable_as(piece) for use in index.get(key, ())]
        # A class that is passed around may get a subclass, which may override any method.
        family = owner.family if owner else ()
        inherited = [use for each in family for use in index.get((each.node.name, False), ())]
        if any(use.is_open for use in own + inherited):
            passed.update(piece.optional)
        for use in own:
            passed.update(piece.positional[: use.positional], use.keywords)
        for attribute, (init, option) in owner.kept_options.items() if owner else ():
            if init is piece and (attribute, True) in index:
                passed.add(option)


def _member_names(piece: Piece) -> tuple[str, ...]:
    """The store is no object of the program's, so no code outside has a use for its methods."""
    store = owner_of("store")
    is_hidden = piece.is_private or (store and piece.owner in store.lineage)
    return piece.names if is_hidden else (*piece.names, ANY_MEMBER)


def _callable_as(piece: Piece) -> list[tuple[str, bool]]:
    if not piece.owner:
        return [(name, False) for name in piece.names]
    if piece.names != ("__init__",):
        return [(name, True) for name in _member_names(piece)]
    classes = (owner.node.name for owner in piece.owner.family if owner.member("__init__") is piece)
    return [(name, False) for name in (ANY_CLASS, *classes)]
