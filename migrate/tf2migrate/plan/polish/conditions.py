"""What the parts of the pass for direct calls share."""

from tf2migrate.analysis.trace import Action


class Unmet(Exception):
    """The condition of the pass does not hold, so the plan stays as it is."""


def require(condition: object) -> None:
    if not condition:
        raise Unmet


def loops_around(action: Action) -> set[Action]:
    """Those of unknown length."""
    return {a.parent for a in action.chain() if a.parent and a.repeated > a.parent.repeated}
