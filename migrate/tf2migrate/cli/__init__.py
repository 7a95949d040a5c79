"""The command line. Each command calls the function of the same name in `tf2migrate`."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from tf2migrate.cli import converting, diagnosing, reviewing, verifying
from tf2migrate.cli.shared import examples
from tf2migrate.findings import Tf2MigrateError

_CANNOT_PROCEED = 2
_INTERRUPTED = 130  # As shells report a process that Ctrl-C ended.
_SHORT_LIVED = (["check"], ["convert"], ["suggest"])


@click.group(
    name="tf2migrate",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        verifying.migrate,
        converting.check,
        converting.convert,
        verifying.verify,
        diagnosing.diagnose,
        reviewing.suggest,
        converting.explain,
        verifying.build_tf1_environment,
    ],
    epilog=examples("check old", "migrate old --out new"),
)
@click.version_option(package_name="tf2migrate", message="tf2migrate %(version)s")
def commands() -> None:
    """Rewrite TensorFlow 1 programs as native TensorFlow 2, and test that the gradients match."""


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        return int(commands.main(list(arguments), "tf2migrate", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        return _INTERRUPTED
    except (Tf2MigrateError, OSError) as error:
        span = getattr(error, "span", None)
        _complain(f"{span.path}:{span.line}: {error}" if span else str(error))
    except Exception as error:
        if os.environ.get("TF2MIGRATE_TRACEBACK"):
            raise
        _complain(
            f"{type(error).__name__}: {error}\nThis is a bug in tf2migrate. To report it, run the "
            "command again with TF2MIGRATE_TRACEBACK=1."
        )
    return _CANNOT_PROCEED


def _complain(message: str) -> None:
    from tf2migrate.report.text import printable

    click.echo("Error: " + "\n".join(map(printable, message.split("\n"))), err=True)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # File names can hold anything.
    # An exception, unlike the default, lets scratch folders and children be cleaned up.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    if sys.argv[1:2] in _SHORT_LIVED:
        gc.disable()  # The engine collects when it has made much garbage.
    status = run(sys.argv[1:])
    gc.freeze()  # Or Python would go through every object once more on its way out.
    sys.exit(status)
