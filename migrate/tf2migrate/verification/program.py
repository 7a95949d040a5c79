"""One side of a verification: runs it in a fresh view of the files as often as needed."""

import os
import signal
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tf2migrate.progress import Listener, tell
from tf2migrate.verification import written
from tf2migrate.verification.changes import FileChange
from tf2migrate.verification.lines import Place
from tf2migrate.verification.mending import renumbering
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.redaction import Secrets
from tf2migrate.verification.result import Site
from tf2migrate.verification.runner import Runner, RunTimeout
from tf2migrate.verification.sandbox import RunStopped, Sandbox, last_line
from tf2migrate.verification.workspace import Tree

Steering = dict[str, Any]  # By the index of a variable: the gradients to apply in its place.


class NoRecording(Exception):
    """The run left nothing to compare. The message says why."""


class TrainedButTimedOut(NoRecording):
    """A run that is stopped sooner may still show something."""


@dataclass(frozen=True)
class Settings:
    args: tuple[str, ...] = field(default=(), repr=False)  # They may hold a secret.
    steps: int = 10
    timeout: float = 300.0
    rtol: float | None = None
    atol: float | None = None
    cwd: str | None = None
    progress: Listener | None = None


@dataclass
class Program:
    side: str
    tree: Tree
    other: Tree | None
    runner: Runner
    settings: Settings
    builder: dict[str, str] | None = None
    changes: tuple[FileChange, ...] = ()  # What the latest run did to files.

    @property
    def noun(self) -> str:
        """A port may be bridged, and is then not converted."""
        return "original" if self.side == "original" else "port"

    @cached_property
    def _sandbox(self) -> Sandbox:
        return Sandbox(self.runner, self.side, self.tree, self.other, self.settings.args)

    def record(
        self, purpose: str = "", steering: Steering | None = None, **options: Any
    ) -> Recording:
        """Run it once. `options` override the defaults of the probe's job."""
        settings = self.settings
        title = f"{self.noun}{f' ({purpose})' if purpose else ''}"

        said = set()

        def say(message: str) -> None:
            said.add(message)
            tell(settings.progress, f"{title}: {message}")

        scratch, self.changes = self._sandbox.clear(), ()
        output, log = scratch / "recording.npz", scratch / "output.txt"
        if steering:
            np.savez(scratch / "steering.npz", **steering)
        job = {
            "entry": self.tree.entry,
            "cwd": os.path.dirname(self.tree.entry) if settings.cwd is None else settings.cwd,
            "args": settings.args,
            "builder": self.builder,
            "recording": str(output),
            "log": str(log),
            "steps": settings.steps,
            "course": None,
            "leaping_clock": False,
            "expects_gradients": False,
            "draw_mode": "distinct",
            "plan": None,
            "chosen_keys": {},
            "redraws": {},
            "unused_sources": {},
            "op_order": [],
            "whole_gradients": {},
            "steering": str(scratch / "steering.npz") if steering else None,
            "jitter": 0,
            "jitter_pattern": 0,
            "nudge": None,
            **options,
        }
        try:
            status, self.changes = self._sandbox.run(job, settings.timeout, say)
        except RunTimeout:
            raise (TrainedButTimedOut if "step 1" in said else NoRecording)(
                f"The {self.noun} did not reach its end within {settings.timeout:g} s. "
                "Allow more time, or give it arguments that make it shorter."
            ) from None
        except RunStopped as cause:
            raise NoRecording(f"The {self.noun} {cause}") from None
        if status or not output.exists():
            last = f" Its last output: {line}" if (line := last_line(log)) else ""
            raise NoRecording(f"The {self.noun} {_death(status)}{last}")
        hide, renumber = Secrets(settings.args).hide_in, renumbering(self.tree)
        name = f"the {self.noun}'s recording"
        recording = Recording.from_bytes(output.read_bytes(), name, lambda it: renumber(hide(it)))
        if missing := recording.header["missing_hooks"]:
            raise NoRecording(
                f"The {self.noun} cannot be watched on {self.runner.environment}, which "
                f"lacks a private part that the verifier needs ({missing[0]}). Use a newer "
                "tf2migrate, or an older TensorFlow."
            )
        recording.written = written.read(self.changes, hide) if job["course"] else []
        return recording

    def record_whole(
        self, purpose: str = "", steps: int | None = None, **choices: Any
    ) -> Recording:
        """Run it to its end or to `steps`. Beyond `choices`, it chooses where to shorten loops."""
        course: dict[str, Any] = {
            "rounds": self.settings.steps,
            "long_from": None,
            "slow": {},
            "skips": True,
        }
        return self.record(purpose, steps=steps, course={"decides": True, **course, **choices})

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
