"""The comment that silences a finding: `# tf2migrate: ignore[rule, other-rule]`."""

import re

from tf2migrate.source.decoding import split_lines
from tf2migrate.source.lines import LineScanner

_COMMENT = re.compile(r"#\s*tf2migrate:\s*ignore\[([^\]]*)\]")


def silenced_rules(text: str) -> dict[int, set[str]]:
    """The rules silenced on each line.

    A comment covers the statement that it is in or, on a line of its own, the next one. For a
    compound statement that is the header, not the body.
    """
    silenced: dict[int, set[str]] = {}
    if "tf2migrate:" not in text:
        return silenced
    scanner, first_line, rules = LineScanner(), 1, set[str]()
    for number, line in enumerate(split_lines(text), 1):
        comment = scanner.feed(line)
        if match := _COMMENT.search(comment):
            rules |= {rule.strip() for rule in match[1].split(",")}
        if scanner.at_statement and line.strip() != comment.strip():
            if rules:
                silenced.update(dict.fromkeys(range(first_line, number + 1), rules))
            first_line, rules = number + 1, set()
    return silenced
