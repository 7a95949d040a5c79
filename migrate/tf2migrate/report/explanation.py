"""A rule's documentation, as data and as text."""

import textwrap
from dataclasses import dataclass

from tf2migrate.findings import Kind


@dataclass(frozen=True)
class Explanation:
    """`examples` pairs code with what it becomes, or with None if the rule only reports it."""

    rule: str
    kind: Kind
    message: str
    text: str
    examples: tuple[tuple[str, str | None], ...] = ()


def explanation_text(explanation: Explanation) -> str:
    def block(title: str, code: str) -> str:
        return f"{title}:\n\n" + textwrap.indent(textwrap.dedent(code).strip("\n"), "    ")

    parts = [f"{explanation.rule} ({explanation.kind})", textwrap.fill(explanation.message, 100)]
    parts.append(explanation.text.strip())
    for before, after in explanation.examples:
        if after is None:
            parts.append(block("Example", before))
        else:
            parts += [block("Before", before), block("After", after)]
    return "\n\n".join(part.rstrip() for part in parts if part)
