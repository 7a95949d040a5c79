"""tf.app and tf.logging, on absl and TensorFlow's logger."""

import collections
import sys
from collections.abc import Callable
from typing import Any

import absl.app
import absl.flags
import tensorflow as tf


class _LazyFlagValues(absl.flags.FlagValues):  # type: ignore[misc]
    """absl's FLAGS, except that reading a flag parses the command line if nothing has yet."""

    def __init__(self) -> None:
        object.__setattr__(self, "__dict__", vars(absl.flags.FLAGS))

    def __getattr__(self, name: str) -> Any:
        if not self.is_parsed() and not name.startswith("__"):
            self(sys.argv)
        return super().__getattr__(name)


class _Flags:
    """absl.flags, with lazy FLAGS and with TF1's keywords for the DEFINE functions."""

    FLAGS = _LazyFlagValues()

    def __getattr__(self, name: str) -> Any:
        found = getattr(absl.flags, name)
        renamed = {"flag_name": "name", "default_value": "default", "docstring": "help"}

        def define(*args: Any, **kwargs: Any) -> Any:
            absl.flags.disclaim_key_flags()  # --help lists the flag under the caller's module.
            return found(*args, **{renamed.get(key, key): value for key, value in kwargs.items()})

        return define if name.startswith("DEFINE_") else found


# Stands for tf.app.flags.
flags = _Flags()


def run_app(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parse the known flags, call `main` with the other arguments, and exit with its result."""
    absl.app.run(
        main or sys.modules["__main__"].main,
        argv,
        flags_parser=lambda arguments: absl.flags.FLAGS(arguments, known_only=True),
    )


class _Logging:
    """TensorFlow's logger, with the levels and functions that tf.logging added."""

    DEBUG, INFO, WARN, ERROR, FATAL = 10, 20, 30, 40, 50

    def __init__(self) -> None:
        self._calls: collections.Counter[Any] = collections.Counter()

    def __getattr__(self, name: str) -> Any:
        renamed = {"set_verbosity": "setLevel", "get_verbosity": "getEffectiveLevel"}
        renamed |= {"warn": "warning", "vlog": "log"}
        return getattr(tf.get_logger(), renamed.get(name, name))

    def _earlier_calls(self) -> int:
        caller = sys._getframe(2)
        line = caller.f_code.co_filename, caller.f_lineno
        self._calls[line] += 1
        return self._calls[line] - 1

    def log_if(self, level: int, msg: Any, condition: Any, *args: Any) -> None:
        """Log if the condition holds."""
        if condition:
            tf.get_logger().log(level, msg, *args)

    def log_every_n(self, level: int, msg: Any, n: int, *args: Any) -> None:
        """Log at the first call from this line, and at every n-th after it."""
        self.log_if(level, msg, self._earlier_calls() % n == 0, *args)

    def log_first_n(self, level: int, msg: Any, n: int, *args: Any) -> None:
        """Log at the first n calls from this line."""
        self.log_if(level, msg, self._earlier_calls() < n, *args)


# Stands for tf.logging.
tf_logging = _Logging()
