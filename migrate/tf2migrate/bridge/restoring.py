"""Shows bridged files as they were, so that converting them gives what the originals would."""

import ast

from tf2migrate.analysis.finder import BRIDGE_MODULE, imports_support
from tf2migrate.bridge import imports
from tf2migrate.emit.editor import Editor
from tf2migrate.source import Project, SourceFile
from tf2migrate.source.view import ProjectView

# The bridge puts this wherever it may be needed. A conversion knows where it is.
_PRECAUTION = "as_rows"


class Unbridged(ProjectView):
    """A project in which no file imports the bridge. Files are restored as they are read."""

    def __init__(self, saved: Project) -> None:
        super().__init__(saved, {})
        self._plain: set[str] = set()

    def is_bridged(self, path: str) -> bool:
        return path in self.changed and BRIDGE_MODULE in self.saved.text_of(path)

    def text_of(self, path: str) -> str:
        text = super().text_of(path)
        return text if path in self._plain or not _may_be_bridged(text) else self.load(path).text

    def load(self, path: str) -> SourceFile:
        if path not in self._plain and path not in self.changed:
            source = self.saved.load(path)
            if _may_be_bridged(source.text) and (plain := _restored(source)).text != source.text:
                self.changed[path] = plain
            else:
                self._plain.add(path)
        return super().load(path)


def _may_be_bridged(text: str) -> bool:
    return BRIDGE_MODULE in text or _PRECAUTION in text


def _restored(source: SourceFile) -> SourceFile:
    editor = Editor(source.with_text(imports.restored(source)))
    taken = editor.support.pop(_PRECAUTION, None)
    for node in editor.parents if taken else ():
        match node:
            case ast.Call(ast.Name(name), [given], []) if name == taken:
                editor.replace(node, lambda view, given=given: editor.render(given, view))  # type: ignore[misc]
            case ast.ImportFrom() if imports_support(node):
                editor.rewrite(node, lambda _: editor.import_lines())
    return editor.source.with_text(editor.whole(editor.setup), editor.origins)
