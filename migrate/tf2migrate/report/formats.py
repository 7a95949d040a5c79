"""Findings for machines: JSON, GitHub Actions annotations, GitLab Code Quality and rdjson."""

import json
from typing import Any

from tf2migrate.findings import Change, Conversion, Finding, Kind, Span
from tf2migrate.report.patch import single_replacement
from tf2migrate.report.saved_files import SavedFiles

_JSON_VERSION = 1
# The characters that an annotation must escape.
_IN_MESSAGE = "%\r\n"
_IN_PROPERTY = _IN_MESSAGE + ":,"


def json_text(value: object) -> str:
    return json.dumps(value, indent=2)


def findings_json(conversion: Conversion) -> dict[str, Any]:
    return {
        "version": _JSON_VERSION,
        "findings": [
            {
                "path": finding.span.path,
                "line": finding.span.line,
                "column": finding.span.column,
                "end_line": finding.span.end_line,
                "end_column": finding.span.end_column,
                "rule": finding.rule,
                "kind": finding.kind.value,
                "message": finding.message,
            }
            for finding in conversion.findings
        ],
        "programs": [
            {"entry": program.entry, "status": program.status.value, "files": list(program.files)}
            for program in conversion.programs
        ],
    }


def github_annotations(conversion: Conversion) -> str:
    return "".join(_annotation(finding) + "\n" for finding in conversion.findings)


def _annotation(finding: Finding) -> str:
    def escape(value: object, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in str(value))

    span = finding.span
    properties = {"file": span.path, "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:  # GitHub rejects columns on a range of lines.
        properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"tf2migrate {finding.rule}"
    listed = ",".join(f"{key}={escape(value, _IN_PROPERTY)}" for key, value in properties.items())
    level = "warning" if finding.kind is Kind.REWRITE else "error"
    return f"::{level} {listed}::{escape(finding.message, _IN_MESSAGE)}"


def code_quality(conversion: Conversion, files: SavedFiles) -> list[dict[str, Any]]:
    severities = {Kind.REWRITE: "minor", Kind.MANUAL: "major", Kind.FAULT: "critical"}
    return [
        {
            "description": finding.message,
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": severities[finding.kind],
            "location": {
                "path": finding.span.path,
                "lines": {"begin": finding.span.line, "end": finding.span.end_line},
            },
        }
        for finding, fingerprint in files.fingerprints(conversion.findings).items()
    ]


def changes_by_lead_finding(conversion: Conversion) -> dict[Finding, Change]:
    """Each change, under the first reported finding that it settles, so it is offered once."""
    reported = set(conversion.findings)
    return {
        min(settled): change
        for change in conversion.changes
        if (settled := reported.intersection(change.findings))
    }


def rdjson(conversion: Conversion, files: SavedFiles) -> dict[str, Any]:
    changes = changes_by_lead_finding(conversion)
    return {
        "source": {"name": "tf2migrate"},
        "diagnostics": [_diagnostic(f, changes.get(f), files) for f in conversion.findings],
    }


def _diagnostic(finding: Finding, change: Change | None, files: SavedFiles) -> dict[str, Any]:
    diagnostic = {
        "message": finding.message,
        "location": {"path": finding.span.path, "range": _byte_range(finding.span, files)},
        "severity": "WARNING" if finding.kind is Kind.REWRITE else "ERROR",
        "code": {"value": finding.rule},
    }
    replacement = single_replacement(change) if change else None
    if change and replacement and change.edits[0].path == finding.span.path:
        # A range without columns stands for whole lines, the last one included.
        lines = {"start": {"line": replacement.start}, "end": {"line": replacement.end - 1}}
        text = replacement.content.decode().replace("\r\n", "\n").removesuffix("\n")
        return diagnostic | {"suggestions": [{"range": lines, "text": text}]}
    return diagnostic


def _byte_range(span: Span, files: SavedFiles) -> dict[str, dict[str, int]]:
    ends = {"start": (span.line, span.column), "end": (span.end_line, span.end_column)}
    return {
        name: {"line": line, "column": files.byte_column(span.path, line, column)}
        for name, (line, column) in ends.items()
    }
