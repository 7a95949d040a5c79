"""The interpreters that several verifications share, so that each imports TensorFlow once."""

from contextlib import ExitStack
from typing import Self

from tf2migrate.verification.runner import Runner


class Interpreters:
    """Each is started when it is first asked for, and goes on importing in the background."""

    def __init__(self, python: str | None, tf1_python: str | None) -> None:
        self.python, self.tf1_python = python, tf1_python
        self._running: dict[tuple[str, bool], Runner] = {}
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._closing.close()

    def for_port(self) -> Runner:
        return self._runner("port", self.python, False)

    def for_original(self, as_tf1: bool) -> Runner:
        return self._runner("original", self.tf1_python, as_tf1)

    def embedded(self) -> Runner:
        """For the original on today's libraries, where it first ran on real TF 1.15."""
        return self._runner("embedded", None, True)

    def _runner(self, role: str, python: str | None, as_tf1: bool) -> Runner:
        if (role, as_tf1) not in self._running:
            self._running[role, as_tf1] = self._closing.enter_context(Runner(python, as_tf1=as_tf1))
        return self._running[role, as_tf1]
