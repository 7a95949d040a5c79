"""Findings and their fixes as SARIF 2.1.0, within the limits of GitHub's code scanning."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind
from tf2migrate.report.explanation import Explanation, explanation_text
from tf2migrate.report.formats import changes_by_lead_finding
from tf2migrate.report.patch import has_plain_lines, replacements
from tf2migrate.report.saved_files import SavedFiles

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MAX_DESCRIPTION = 1024
_MAX_RESULTS = 25_000


def sarif(
    conversion: Conversion, files: SavedFiles, rules: Iterable[Explanation], version: str
) -> dict[str, Any]:
    # Past the limit, faults and blockers are worth more than routine rewrites.
    by_importance = sorted(conversion.findings, key=lambda finding: finding.kind is Kind.REWRITE)
    findings = sorted(by_importance[:_MAX_RESULTS])
    known = {f.rule: Explanation(f.rule, f.kind, f.message, "") for f in reversed(findings)}
    known |= {rule.rule: rule for rule in rules if rule.rule in known}
    index = {rule: position for position, rule in enumerate(sorted(known))}
    fingerprints = files.fingerprints(conversion.findings)
    changes = changes_by_lead_finding(conversion)
    driver = {"name": "tf2migrate", "version": version, "rules": [_rule(known[r]) for r in index]}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_result(f, index[f.rule], fingerprints[f], changes.get(f)) for f in findings],
    }
    if omitted := len(conversion.findings) - len(findings):
        note = {"level": "warning", "message": _message(f"{omitted} more findings are left out.")}
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [note]}]
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _level(kind: Kind) -> str:
    return "warning" if kind is Kind.REWRITE else "error"


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces mark placeholders and square brackets mark links."""
    if "](" in text:
        text = text.replace("[", "\\[").replace("]", "\\]")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _rule(rule: Explanation) -> dict[str, Any]:
    return {
        "id": rule.rule,
        "shortDescription": {"text": rule.message[:_MAX_DESCRIPTION]},
        "fullDescription": {"text": (rule.text.strip() or rule.message)[:_MAX_DESCRIPTION]},
        "help": {"text": explanation_text(rule)},
        "defaultConfiguration": {"level": _level(rule.kind)},
    }


def _artifact(path: str) -> dict[str, str]:
    is_absolute = Path(path).is_absolute()
    return {"uri": Path(path).as_uri() if is_absolute else quote(path, errors="surrogateescape")}


def _result(finding: Finding, rule: int, fingerprint: str, change: Change | None) -> dict[str, Any]:
    span = finding.span
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    location = {"artifactLocation": _artifact(span.path), "region": region}
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule,
        "level": _level(finding.kind),
        "message": _message(finding.message),
        "locations": [{"physicalLocation": location}],
        # GitHub computes primaryLocationLineHash itself, and warns of one that differs.
        "partialFingerprints": {"tf2migrate/v1": fingerprint},
    }
    if change and change.edits:
        description = _message("Convert the program. These edits are only valid together.")
        edits = [_artifact_change(edit) for edit in change.edits]
        result["fixes"] = [{"description": description, "artifactChanges": edits}]
    return result


def _artifact_change(edit: FileEdit) -> dict[str, Any]:
    def replace(region: dict[str, int], content: dict[str, str]) -> dict[str, Any]:
        return {"deletedRegion": region, "insertedContent": content}

    if has_plain_lines(edit) and (edit.before or b"\n").endswith(b"\n") and edit.after:
        parts = [
            replace(
                {"startLine": part.start, "startColumn": 1, "endLine": part.end, "endColumn": 1},
                {"text": part.content.decode()},
            )
            for part in replacements(edit)
        ]
    else:
        whole_file = {"byteOffset": 0, "byteLength": len(edit.before or b"")}
        parts = [replace(whole_file, {"binary": base64.b64encode(edit.after).decode()})]
    return {"artifactLocation": _artifact(edit.path), "replacements": parts}
