"""`explain`."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from tf2migrate.findings import BRIDGE_GAP, CONVERSION_DEFECT, UNREACHED_CODE, Kind
from tf2migrate.report.explanation import Explanation
from tf2migrate.source import requirements
from tf2migrate.source.configuration import load_configuration
from tf2migrate.source.errors import UsageError

_REQUIREMENTS = Explanation(
    requirements.RULE,
    Kind.REWRITE,
    requirements.MESSAGE,
    "When a program is converted or bridged, the files of pip, setuptools, Poetry, Pipenv and\n"
    "conda get the new TensorFlow, and the packages that the new code needs. Caps that cannot be\n"
    "met beside it are lifted; lower bounds stay. What cannot be mended is a manual finding.",
    (("tensorflow-gpu==1.12.0\nnumpy==1.15.4\n", "tensorflow>=2.20\nnumpy>=1.15.4,<2.6\n"),),
)
_UNREACHED = Explanation(
    UNREACHED_CODE,
    Kind.MANUAL,
    "No entry, flag or setting reaches this code, and it has no sound rewrite.",
    "The block stays as comments behind a NotImplementedError. The program still counts as\n"
    "converted. Delete the block, or make the edit that the finding names and convert again.",
    (),
)
_BRIDGE_GAP = Explanation(
    BRIDGE_GAP,
    Kind.MANUAL,
    "The bridge cannot supply this name or argument.",
    "The rest of the program is bridged, and it fails if it gets to this line. Make the edit\n"
    "that the finding names, in the bridged file.",
    (),
)
_DEFECT = Explanation(
    CONVERSION_DEFECT,
    Kind.MANUAL,
    "The converted program computed something else than the original.",
    "`migrate` then bridges the program instead, and verifies that. Please report it.",
    (),
)


def all_explanations(plugins: Sequence[str]) -> dict[str, Explanation]:
    from tf2migrate.engine import all_rules  # Slow to import; `verify` does without.

    explanations = [_REQUIREMENTS, _UNREACHED, _BRIDGE_GAP, _DEFECT]
    for rule in all_rules(plugins):
        examples = tuple((example.before, example.after) for example in rule.examples)
        explanations.append(
            Explanation(rule.id, rule.kind, rule.message, rule.explanation, examples)
        )
    return {each.rule: each for each in sorted(explanations, key=lambda each: each.rule)}


def plugins_configured_for(folder: Path) -> tuple[str, ...]:
    return load_configuration(folder.absolute()).plugins


def explain(rule: str, *, plugins: Sequence[str] | None = None) -> Explanation:
    """What a rule finds, why it matters, and examples.

    `plugins` defaults to those that the working folder's configuration enables.
    """
    known = all_explanations(plugins_configured_for(Path()) if plugins is None else plugins)
    if rule in known:
        return known[rule]
    close = difflib.get_close_matches(rule, known) or [name for name in known if rule in name][:3]
    hint = f"Did you mean {' or '.join(close)}?" if close else "`tf2migrate explain` lists them."
    raise UsageError(f"There is no rule {rule!r}. {hint}")
