"""A project seen with other code in some of its files."""

from tf2migrate.source.file import SourceFile
from tf2migrate.source.project import Project


class ProjectView(Project):
    """A changed file still knows its saved bytes, and whether it was Python 2."""

    def __init__(self, saved: Project, changed: dict[str, SourceFile]) -> None:
        super().__init__(saved.root, saved.paths, saved.other_paths)
        self.saved, self.changed = saved, changed

    def exists(self, path: str) -> bool:
        return self.saved.exists(path)

    def modules_in(self, folder: str) -> list[str]:
        return self.saved.modules_in(folder)

    def read_bytes(self, path: str) -> bytes:
        return self.saved.read_bytes(path)

    def text_of(self, path: str) -> str:
        return self.changed[path].text if path in self.changed else self.saved.text_of(path)

    def load(self, path: str) -> SourceFile:
        return self.changed.get(path) or self.saved.load(path)
