"""One side of a verification: runs it in a fresh scratch copy as often as needed."""

import os
import signal
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tf2migrate.verification.recording import Place, Recording
from tf2migrate.verification.result import Site
from tf2migrate.verification.runner import Runner, RunTimeout
from tf2migrate.verification.workspace import Tree, stage

Steering = dict[str, Any]  # By the index of a variable: the gradients to apply in its place.


class NoRecording(Exception):
    """The run left nothing to compare. The message says why."""


@dataclass(frozen=True)
class Settings:
    args: tuple[str, ...] = ()
    steps: int = 10
    timeout: float = 300.0
    rtol: float | None = None
    atol: float | None = None
    cwd: str | None = None
    progress: Callable[[str], None] | None = None


@dataclass
class Program:
    side: str
    tree: Tree
    other: Tree | None
    runner: Runner
    settings: Settings
    builder: dict[str, str] | None = None

    def record(
        self, purpose: str = "", steering: Steering | None = None, **options: Any
    ) -> Recording:
        """Run it once. `options` override the defaults of the probe's job."""
        settings = self.settings
        title = f"{self.side}{f' ({purpose})' if purpose else ''}"

        def say(message: str) -> None:
            if settings.progress:
                settings.progress(f"{title}: {message}")

        say("starting")
        with tempfile.TemporaryDirectory(prefix="tf2migrate-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            output, log = scratch / "recording.npz", scratch / "output.txt"
            if steering:
                np.savez(scratch / "steering.npz", **steering)
            job = {
                "root": str(stage(self.tree, self.other, settings.args, scratch / "copy")),
                "entry": self.tree.entry,
                "cwd": os.path.dirname(self.tree.entry) if settings.cwd is None else settings.cwd,
                "args": settings.args,
                "builder": self.builder,
                "recording": str(output),
                "log": str(log),
                "steps": settings.steps,
                "reach_train_ops": False,
                "expects_gradients": False,
                "draw_mode": "distinct",
                "plan": None,
                "chosen_keys": {},
                "redraws": {},
                "op_order": [],
                "whole_gradients": {},
                "steering": str(scratch / "steering.npz") if steering else None,
                "jitter": 0,
                "jitter_pattern": 0,
                "nudge": None,
                **options,
            }
            try:
                status = self.runner.run(job, settings.timeout, say)
            except RunTimeout:
                raise NoRecording(
                    f"The {self.side} program did not reach step {job['steps']} or its end within "
                    f"{settings.timeout:g} s. Allow more time, or ask for fewer steps."
                ) from None
            except BaseException:
                self.runner.close()  # Before its folder is removed under it.
                raise
            if status or not output.exists():
                raise NoRecording(f"The {self.side} program {_death(status)}{_last_line(log)}")
            return Recording.from_bytes(output.read_bytes(), f"the {self.side}'s recording")

    def site(self, place: Place) -> Site | None:
        if place is None:
            return None
        path, line = place
        lines = self.tree.read(path).split("\n")
        return Site(self.side, path, line, lines[line - 1].strip() if line <= len(lines) else "")


def _death(status: int) -> str:
    if status < 0:
        return f"was killed ({signal.strsignal(-status)})."
    return f"ended its process with status {status}, so that nothing was recorded."


def _last_line(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 2000, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f" Its last output: {lines[-1][:300]}" if lines else ""
