"""Lists every `fault` finding in the files under some folders that use `GradientTape`.

    python benchmarks/fault_alarms.py FOLDER...

Each such file is checked as an entry, with the modules that it imports. Nothing is run.
"""

import sys
from collections import Counter
from pathlib import Path

from tf2migrate.engine import convert_project
from tf2migrate.findings import Kind, Status
from tf2migrate.source import Project


def tape_files(folder):
    """Relative paths, without copies of one file."""
    paths = {path.read_bytes(): path for path in sorted(folder.rglob("*.py"))}
    found = (path for text, path in paths.items() if b"GradientTape(" in text)
    return sorted(path.relative_to(folder).as_posix() for path in found)


def check(folder, entry):
    return convert_project(Project.open(folder / entry), [Path(entry).name], edits=False)


def main(folders):
    counts = Counter()
    for folder in folders:
        for entry in tape_files(folder):
            conversion = check(folder, entry)
            faults = [finding for finding in conversion.findings if finding.kind is Kind.FAULT]
            counts["files"] += 1
            counts["files with a fault"] += bool(faults)
            counts["files refused"] += conversion.programs[0].status is Status.REFUSED
            for finding in faults:
                counts[finding.rule] += 1
                path = (folder / entry).parent / finding.span.path
                print(f"{path}:{finding.span.line}: {finding.rule}: {finding.message}")
    for name, count in counts.items():
        print(f"{count:5} {name}")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
