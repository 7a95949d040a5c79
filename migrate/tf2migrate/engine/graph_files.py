"""Finds the scripts that load a graph which a converted program no longer saves."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from tf2migrate.engine.programs import Programs
from tf2migrate.findings import Conversion, Finding, Kind, Program, Span, Status
from tf2migrate.source import Project

_LOADS = re.compile(r"^[^#\n]*\bimport_meta_graph\(", re.M)
_SAVES = re.compile(r"^[^#\n]*\.save\(", re.M)


def with_lost_graphs(conversion: Conversion, programs: Programs, saved: Project) -> Conversion:
    """Both programs are partial, if both were asked for."""
    loaders = {e: spans for e in programs.entries if (spans := list(_loads(programs, saved, e)))}
    judged, findings = {p.entry: p for p in conversion.programs}, set(conversion.findings)
    for program in conversion.programs:
        for loader in loaders if loaders and _saves(programs, program) else ():
            if not _go_together(programs, program.entry, loader):
                continue
            message = (
                f"The .meta files that the converted {program.entry} saves hold no graph, so this "
                "cannot load them. Build the model from its code here and restore the checkpoint, "
                "or keep both programs as they are with `--bridge all`."
            )
            lost = Finding(loaders[loader][0], "saver", Kind.MANUAL, message)
            findings.add(lost)
            for one in (judged[program.entry], judged[loader]) if loader in judged else ():
                if one.status.is_native:
                    own = (*one.findings, lost)
                    judged[one.entry] = replace(one, status=Status.PARTIAL, findings=own)
    return replace(conversion, programs=tuple(judged.values()), findings=tuple(sorted(findings)))


def _loads(programs: Programs, saved: Project, entry: str) -> Iterator[Span]:
    for path in programs.files(entry):
        if programs.outline(path).loads_graph:
            text = saved.text_of(path)
            for found in _LOADS.finditer(text):
                line = text.count("\n", 0, found.start()) + 1
                yield Span(path, line, 1, line, 1)


def _saves(programs: Programs, program: Program) -> bool:
    paths = program.files if program.status.is_native else ()
    text = "".join(map(programs.project.text_of, paths))
    return "Saver(" in text and bool(_SAVES.search(text))


def _go_together(programs: Programs, saver: str, loader: str) -> bool:
    """They share a module, or a folder and the name of a place for checkpoints."""
    if saver == loader:
        return False
    if set(programs.files(saver)) & set(programs.files(loader)):
        return True
    if posixpath.dirname(saver) != posixpath.dirname(loader):
        return False
    named = _places(programs.project.text_of(loader))
    return not named or not named.isdisjoint(_places(programs.project.text_of(saver)))


def _places(text: str) -> set[str]:
    """The words in a file's strings that look like paths."""
    paths = re.findall(r"""["']([\w./-]*(?:/|\.ckpt|\.meta)[\w./-]*)["']""", text)
    return {word for path in paths for word in re.findall(r"[A-Za-z]\w+", path)} - {"ckpt", "meta"}
