"""Ranks what blocks conversion by the number of repositories that it blocks.

    python benchmarks/causes.py FOLDER [--seconds 15] [--results FILE] [--only GLOB ...]

FOLDER holds one checkout in each subfolder. One main script of each is checked, with the files
that it imports. Nothing is fetched, built or run. Linux only.
"""

import argparse
import json
import multiprocessing
import re
import signal
import time
import traceback
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from tf2migrate.engine import all_rules, convert_project
from tf2migrate.engine.programs import Programs
from tf2migrate.findings import Status, losses
from tf2migrate.source import Project

MAIN_NAMES = ("train", "main", "run")
SIDE_NAMES = re.compile(r"test|eval|setup|util|data|convert|plot|__init__")
LIBRARY_NAME = re.compile(r"`((?:tf|np|numpy|scipy|sklearn|pandas|keras|tensorflow)\.[\w.]+)")
# Messages that differ in their words, and have one cause. The first that matches counts.
KINDS = {
    "code that a flag can reach is disabled": r"flag or setting reaches",
    "an outside library or custom op": r"into (?!np|numpy|object|tf)\S+, outside|op_library",
    "numpy is given a tensor": r"goes into numpy\.",
    "a callee is unknown": r"goes into (a call on|object\.)|Which attribute this is",
    "a name may hold a tensor or another object": r"^(Tensor|Session|Iterator)\.\w+ has no rewrite",
    "a cluster or a TPU": r"cluster|TPU",
    "a private module": r"^tf\.(python|core)\.",
    "a part of contrib": r"^tf\.contrib\.",
    "a part of Keras 2": r"Keras",
    "the graph is written or inspected": r"graph file|no one graph",
    "a saved graph beside the program's own": r"saved graph",
    "an argument without a counterpart": r"^The argument .* has no TF2 counterpart",
    "a function that TensorFlow calls changes Python state": r"cannot be taken apart",
    "a syntax error": r"valid in neither",
}


class OutOfTime(BaseException):
    """No handler in the tool may take it for a failure of its own."""


def main_script(programs):
    """The entry that is named like a main script, and of those the one that reaches most."""

    def rank(entry):
        path = PurePosixPath(entry.lower())
        texts = map(programs.project.text_of, set(programs.files(entry)) - set(programs.unreadable))
        return (
            any("Session(" in text or "Estimator(" in text for text in texts),
            not SIDE_NAMES.search(path.stem),
            any(name in path.stem for name in MAIN_NAMES),
            -len(path.parts),
            len(programs.files(entry)),
        )

    return max(programs.entries, key=rank, default=None)


def cause_of(finding):
    """A library's names tell causes apart; the program's own names and numbers do not."""
    if kind := next((k for k, words in KINDS.items() if re.search(words, finding.message)), None):
        return kind
    problem = finding.message.partition(". ")[0]
    problem = re.sub(r"`[^`]*`", lambda m: m[0] if LIBRARY_NAME.match(m[0]) else "`…`", problem)
    return f"{finding.rule}: " + re.sub(r"\S+\.py:\d+|\b\d+\b", "…", problem)


def examine(folder, seconds):
    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    entry, blockers = None, []
    try:
        programs = Programs(Project.open(folder))
        if (entry := main_script(programs)) is None:
            return {"entry": None, "status": "no entry", "blockers": []}
        readable = [path for path in programs.files(entry) if path not in programs.unreadable]
        alone = Project.from_texts({path: programs.project.text_of(path) for path in readable})
        conversion = convert_project(alone, [entry], edits=False)
        program = next(each for each in conversion.programs if each.entry == entry)
        status = program.status.value
        if program.status is not Status.CONVERTED:
            blockers = [
                (cause_of(f), f"{f.span.path}:{f.span.line}", f.message)
                for f in losses(program.findings)
            ]
        if any("tf2migrate failed" in message for _, _, message in blockers):
            status = "crashed"
    except OutOfTime:
        status = "out of time"
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        status, blockers = "crashed", [(f"crash in {frame.name}", entry, traceback.format_exc())]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {"entry": entry, "status": status, "blockers": blockers, "cpu": time.process_time()}


def report(results, top):
    blocked, alone = defaultdict(dict), Counter()
    for name, result in results.items():
        causes = {cause: place for cause, place, _ in reversed(result["blockers"])}
        for cause, place in causes.items():
            blocked[cause][name] = place
            alone[cause] += len(causes) == 1
    print("blocks  alone  cause, and one place")
    for cause in sorted(blocked, key=lambda cause: (-len(blocked[cause]), cause))[:top]:
        name, place = min(blocked[cause].items())
        print(f"{len(blocked[cause]):6} {alone[cause]:6}  {cause}  [{name}/{place}]")
    statuses = Counter(result["status"] for result in results.values()).most_common()
    print(f"{len(results)} repositories:", ", ".join(f"{n} {status}" for status, n in statuses))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=15, help="of CPU, for each repository")
    parser.add_argument("--results", type=Path, help="keeps every blocker, between runs too")
    parser.add_argument("--only", nargs="*", default=["*"], help="the checkouts to check (again)")
    parser.add_argument("--top", type=int, default=40, help="how many causes to list")
    options = parser.parse_args()

    kept = options.results
    results = json.loads(kept.read_text()) if kept and kept.exists() else {}
    all_rules()  # Loaded once, before the forks.
    for folder in sorted(path for path in options.folder.iterdir() if path.is_dir()):
        if any(fnmatchcase(folder.name, pattern) for pattern in options.only):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                results[folder.name] = pool.apply(examine, (folder, options.seconds))
            if kept:
                kept.write_text(json.dumps(results, indent=1))
    report(results, options.top)


if __name__ == "__main__":
    main()
