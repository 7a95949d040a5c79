"""Support files whose definitions have all their methods and options."""

from tf2migrate.emit.shaking.pieces import pieces_of
from tf2migrate.emit.shaking.uses import ANY_MEMBER, Use
from tf2migrate.emit.support_file import support_text
from tf2migrate.emit.support_parts import load_parts

PIECES = [piece for part in dict.fromkeys(load_parts().values()) for piece in pieces_of(part)]
_MEMBERS = {ANY_MEMBER, *(name for piece in PIECES if piece.owner for name in piece.names)}


def render_support(names):
    uses = [Use(name.partition(".")[0], is_open=True, is_import=True) for name in names]
    return support_text([*uses, *(Use(name, is_open=True, is_member=True) for name in _MEMBERS)])
