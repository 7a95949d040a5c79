"""Rewrite TensorFlow 1 programs as native TensorFlow 2, and test that the gradients match.

Each command is a function here that returns plain data, and neither prints nor exits.
Names load on first use, so importing this package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tf2migrate.api.converting import ConvertedSource, check, convert, convert_source
    from tf2migrate.api.diagnosing import diagnose
    from tf2migrate.api.explaining import explain
    from tf2migrate.api.migrating import Migration, migrate
    from tf2migrate.api.reviewing import suggest
    from tf2migrate.api.verifying import verify
    from tf2migrate.findings import (
        Change,
        Conversion,
        FileEdit,
        Finding,
        Kind,
        Program,
        Span,
        Status,
        Tf2MigrateError,
    )
    from tf2migrate.progress import Progress
    from tf2migrate.report.explanation import Explanation
    from tf2migrate.report.patch import unified_diff
    from tf2migrate.review.comments import Comment, Review
    from tf2migrate.verification import (
        RandomInput,
        Verdict,
        Verification,
        assert_gradients_match,
        build_tf1_environment,
    )
    from tf2migrate.verification.diagnosis import Diagnosis

__all__ = [
    "Change",
    "Comment",
    "Conversion",
    "ConvertedSource",
    "Diagnosis",
    "Explanation",
    "FileEdit",
    "Finding",
    "Kind",
    "Migration",
    "Program",
    "Progress",
    "RandomInput",
    "Review",
    "Span",
    "Status",
    "Tf2MigrateError",
    "Verdict",
    "Verification",
    "assert_gradients_match",
    "build_tf1_environment",
    "check",
    "convert",
    "convert_source",
    "diagnose",
    "explain",
    "migrate",
    "suggest",
    "unified_diff",
    "verify",
]

_NAMES_BY_MODULE = {
    "api.converting": "ConvertedSource check convert convert_source",
    "api.diagnosing": "diagnose",
    "api.explaining": "explain",
    "api.reviewing": "suggest",
    "api.migrating": "Migration migrate",
    "api.verifying": "verify",
    "findings": "Change Conversion FileEdit Finding Kind Program Span Status Tf2MigrateError",
    "progress": "Progress",
    "report.explanation": "Explanation",
    "report.patch": "unified_diff",
    "review.comments": "Comment Review",
    "verification.diagnosis": "Diagnosis",
    "verification": "RandomInput Verdict Verification assert_gradients_match build_tf1_environment",
}

if not TYPE_CHECKING:  # Or a type checker would accept any misspelt name.

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
