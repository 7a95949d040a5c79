"""Bringing a project's requirements to the TensorFlow that its rewritten programs need."""

from dataclasses import replace

from tf2migrate.findings import Conversion
from tf2migrate.source.project import Project
from tf2migrate.source.requirements.names import MESSAGE, RULE, is_requirements_file

__all__ = ["MESSAGE", "RULE", "with_requirements"]


def with_requirements(project: Project, conversion: Conversion) -> Conversion:
    """The conversion, and the change that lets its programs be installed."""
    rewritten = [program for program in conversion.programs if program.status.is_rewritten]
    paths = list(filter(is_requirements_file, (*project.paths, *project.other_paths)))
    if not rewritten or (not paths and all(program.status.is_native for program in rewritten)):
        return conversion
    from tf2migrate.source.requirements.mending import mend  # Slow to import.

    change, unmended = mend(project, paths, conversion)
    changes = (*conversion.changes, change) if change.edits else conversion.changes
    findings = tuple(sorted({*conversion.findings, *change.findings, *unmended}))
    return replace(conversion, changes=changes, findings=findings)
