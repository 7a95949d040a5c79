"""Users' files: finding them, reading them as Python 3, and writing them back in their own form."""

from tf2migrate.source.errors import SourceError
from tf2migrate.source.file import SourceFile
from tf2migrate.source.project import Project

__all__ = ["Project", "SourceError", "SourceFile"]
