"""The interpreters that several verifications share, so that each imports TensorFlow once."""

import threading
from contextlib import ExitStack
from typing import Self

from tf2migrate.verification.runner import Runner


class Interpreters:
    """Each is started when it is first asked for, and goes on importing in the background."""

    def __init__(self, python: str | None, tf1_python: str | None) -> None:
        self.python, self.tf1_python = python, tf1_python
        self._running: dict[tuple[str, bool], Runner] = {}
        self.cancelled = threading.Event()  # Another thread may set it, to end all runs.
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._closing.close()

    def for_port(self) -> Runner:
        return self._runner("port", False)

    def for_original(self, as_tf1: bool) -> Runner:
        return self._runner("original", as_tf1)

    def embedded(self) -> Runner:
        """For the original on today's libraries, where it first ran on real TF 1.15."""
        return self._runner("embedded", True)

    def start_like(self, other: "Interpreters") -> None:
        for role, as_tf1 in other._running.copy():
            self._runner(role, as_tf1)

    def await_ready(self) -> None:
        for runner in self._running.values():
            runner.await_ready()

    def _runner(self, role: str, as_tf1: bool) -> Runner:
        if (role, as_tf1) not in self._running:
            python = {"port": self.python, "original": self.tf1_python}.get(role)
            runner = Runner(python, as_tf1=as_tf1, cancelled=self.cancelled)
            self._running[role, as_tf1] = self._closing.enter_context(runner)
        return self._running[role, as_tf1]
