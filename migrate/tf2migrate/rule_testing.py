"""For the tests of a package of rules. See docs/writing-rules.md."""

import difflib

from tf2migrate.engine import all_rules, convert_project
from tf2migrate.source import Project

__all__ = ["assert_examples_convert"]


def assert_examples_convert(plugin: str) -> None:
    """Check that an installed plug-in finds each of its examples, and makes its `after` of it."""
    built_in = all_rules()
    rules = [rule for rule in all_rules([plugin]) if rule not in built_in]
    examples = [(rule, example) for rule in rules for example in rule.examples]
    if not examples:
        raise AssertionError(f"The rules of {plugin} have no examples.")
    for rule, example in examples:
        project = Project.from_texts({"main.py": example.before})
        conversion = convert_project(project, (), plugins=[plugin])
        found = "\n".join(f"{each.rule}: {each.message}" for each in conversion.findings)
        if all(finding.rule != rule.id for finding in conversion.findings):
            raise AssertionError(f"{rule.id} finds nothing in its example. Found:\n{found}")
        texts = {edit.path: edit.after for change in conversion.changes for edit in change.edits}
        actual = texts["main.py"].decode() if "main.py" in texts else example.before
        expected = example.before if example.after is None else example.after
        if actual != expected:
            lines = difflib.unified_diff(
                expected.splitlines(), actual.splitlines(), "expected", "converted", lineterm=""
            )
            difference = "\n".join(lines)
            raise AssertionError(f"The example of {rule.id} differs:\n{difference}\n{found}")
