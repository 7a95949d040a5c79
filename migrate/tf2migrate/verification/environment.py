"""Builds and caches an environment with real TensorFlow 1.15."""

import functools
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tf2migrate.progress import Listener, tell
from tf2migrate.verification.result import VerificationError

PACKAGES = ("tensorflow==1.15.5", "protobuf<3.21", "numpy<1.19")
_READY = "tf2migrate-ready"


def build_tf1_environment(
    *,
    python: str | None = None,
    requirements: Sequence[Path] = (),
    progress: Listener | None = None,
) -> Path:
    """Return the interpreter of an environment with TF 1.15 and `requirements`.

    It is built on first use from `python`, else from a `python3.7` on the path, else from
    conda-forge. Each set of requirements has its own environment.
    """
    say = functools.partial(tell, progress)
    if python is not None and not _is_python37(python):
        raise VerificationError(f"{python} is not a Python 3.7, which TensorFlow 1.15 needs")
    folder = _cache_folder() / f"tf1-{_fingerprint(requirements)}"
    with _locked(folder):
        if not (folder / _READY).exists() or not _is_python37(str(_interpreter(folder))):
            shutil.rmtree(folder, ignore_errors=True)
            try:
                _build(folder, python, requirements, say)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
    return _interpreter(folder)


def _build(
    folder: Path, python: str | None, requirements: Sequence[Path], say: Callable[[str], None]
) -> None:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        raise VerificationError(
            f"TensorFlow 1.15 has no build for {platform.machine()}; use the embedded default"
        )
    say(f"Creating a Python 3.7 environment in {folder}")
    _run(_creation_command(folder, python), "create the environment")
    interpreter = str(_interpreter(folder))
    say("Installing TensorFlow 1.15.5")
    install = [interpreter, "-m", "pip", "install", "--disable-pip-version-check"]
    # The pip that comes with 3.7 may be too old for today's wheel tags.
    _run([*install, "pip>=21"], "update pip")
    files = [part for path in requirements for part in ("-r", str(path))]
    _run([*install, "--prefer-binary", *PACKAGES, *files], "install the packages")
    _run([interpreter, "-c", "import tensorflow"], "import TensorFlow 1.15")
    (folder / _READY).touch()


def _creation_command(folder: Path, python: str | None) -> list[str]:
    if python or _is_python37("python3.7"):
        return [python or "python3.7", "-m", "venv", str(folder)]
    for name in ("micromamba", "mamba", "conda"):
        if tool := shutil.which(name):
            channel = ["--override-channels", "--channel", "conda-forge"]
            return [tool, "create", "--yes", "--prefix", str(folder), *channel, "python=3.7", "pip"]
    raise VerificationError(
        "TensorFlow 1.15 needs Python 3.7. Name one, or put python3.7, micromamba or conda on "
        "the path"
    )


def _cache_folder() -> Path:
    if chosen := os.environ.get("TF2MIGRATE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tf2migrate"


def _fingerprint(requirements: Sequence[Path]) -> str:
    digest = hashlib.sha256(" ".join(PACKAGES).encode())
    for path in requirements:
        try:
            digest.update(b"\0" + path.read_bytes())
        except OSError as error:
            raise VerificationError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()[:12]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep two commands from building the same environment at once."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = folder.with_suffix(".lock").open("w")
    except OSError as error:
        raise VerificationError(f"cannot write to {folder.parent}: {error.strerror}") from error
    with lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _interpreter(folder: Path) -> Path:
    windows = (folder / "Scripts" / "python.exe", folder / "python.exe")
    return next((path for path in windows if path.exists()), folder / "bin" / "python")


def _is_python37(python: str) -> bool:
    check = "import sys; sys.exit(sys.version_info[:2] != (3, 7))"
    try:
        return subprocess.run([python, "-c", check], capture_output=True).returncode == 0
    except OSError:
        return False


def _run(command: list[str], purpose: str) -> None:
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=environment,
    )
    if done.returncode:
        tail = "\n".join(done.stdout.strip().splitlines()[-12:])
        raise VerificationError(f"could not {purpose}:\n{tail}")
