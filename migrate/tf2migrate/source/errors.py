"""The ways in which reading and writing users' files can fail."""

from typing import Any, Self

from tf2migrate.findings import Span, Tf2MigrateError


class SourceError(Tf2MigrateError):
    """One file cannot be handled. The message gives the cause and what to do; `span` says where."""

    def __init__(self, span: Span, message: str) -> None:
        super().__init__(message)
        self.span = span
        self.message = message

    @classmethod
    def at(cls, path: str, message: str, line: int = 1, column: int = 1) -> Self:
        return cls(Span(path, line, column, line, column), message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.span, self.message)


class UsageError(Tf2MigrateError):
    """The paths, options or configuration given cannot be used."""


class WriteError(Tf2MigrateError):
    """Results could not be written. The message says what state the files are in."""
