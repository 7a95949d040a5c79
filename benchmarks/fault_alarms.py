"""Lists what `check` finds in code that is taken to work, for labelling as true or false.

    python benchmarks/fault_alarms.py FOLDER...           faults in files that use `GradientTape`
    python benchmarks/fault_alarms.py --keras FOLDER...   every finding in files that import Keras

A file with a tape is checked as an entry, with the modules that it imports. One that imports Keras
is checked alone, so that no requirements say which Keras is meant. Nothing is run.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from tf2migrate.engine import convert_project
from tf2migrate.findings import Kind, Status
from tf2migrate.source import Project

TAPE = rb"GradientTape\("
KERAS_IMPORT = rb"(?m)^[ \"]*(import|from) .*\bkeras\b"  # A notebook quotes its lines.


def files_with(pattern, folder, suffixes=(".py",)):
    """Relative paths, without copies of one file."""
    sources = (path for path in sorted(folder.rglob("*")) if path.suffix in suffixes)
    paths = {path.read_bytes(): path for path in sources}
    found = (path for text, path in paths.items() if re.search(pattern, text))
    return sorted(path.relative_to(folder).as_posix() for path in found)


def tape_files(folder):
    return files_with(TAPE, folder)


def keras_files(folder):
    return files_with(KERAS_IMPORT, folder, (".py", ".ipynb"))


def check(path, alone):
    if alone:
        project = Project.from_texts({path.name: path.read_text("utf-8", errors="replace")})
    else:
        project = Project.open(path)
    return convert_project(project, [path.name], edits=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--keras", action="store_true")
    options = parser.parse_args()
    files = keras_files if options.keras else tape_files

    counts = Counter()
    for entry in (folder / name for folder in options.folders for name in files(folder)):
        conversion = check(entry, alone=options.keras)
        findings = [f for f in conversion.findings if options.keras or f.kind is Kind.FAULT]
        counts["files"] += 1
        counts["files with a finding"] += bool(findings)
        counts["files refused"] += any(p.status is Status.REFUSED for p in conversion.programs)
        for finding in findings:
            counts[finding.rule] += 1
            path = entry.parent / finding.span.path
            print(f"{path}:{finding.span.line}: {finding.rule}: {finding.message}")
    for name, count in counts.items():
        print(f"{count:5} {name}")


if __name__ == "__main__":
    main()
