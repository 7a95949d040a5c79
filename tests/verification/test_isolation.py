"""Programs that write, rename and delete outside their tree, as root and as an ordinary user.

All that they aim at, the home folder included, lies in a temporary folder.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import tf2migrate
from trees import read_tree, write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up Linux namespaces")

USER = 54321
FOLDERS = ["work/old/logs", "work/runs", "home/runs", "linked/runs", "absolute/runs", "shared/runs"]
FILES = [f"{folder}/{name}" for folder in FOLDERS for name in ("a", "b", "c", "d/a", "e/a")]
FILES += ["work/old/data", "home/notes", "home/logs/a", "home/disk/a", "disk/a", "port/new/data"]
PREAMBLE = """
import os, pathlib, shutil, subprocess, sys, tempfile
import numpy as np
import tensorflow as tf

def write(path, text="new", mode="w"):
    with open(path, mode) as file:
        file.write(text)

def read(path):
    return pathlib.Path(path).read_text()

def save(prefix):
    with tf.Graph().as_default(), tf.Session() as session:
        session.run(tf.Variable(1.0).initializer)
        tf.train.Saver().save(session, prefix, write_meta_graph=False, write_state=False)

def rearrange(folder):
    write(folder + "/a", " and new", "a")
    assert read(folder + "/a") == "real and new"
    os.rename(folder + "/b", folder + "/moved")
    tf.gfile.Remove(folder + "/c")
    shutil.rmtree(folder + "/d")
    os.mkdir(folder + "/d")
    tf.gfile.Rename(folder + "/e", folder + "/f")
    with tf.gfile.GFile(folder + "/g", "w") as file:
        file.write("new")
    with tempfile.NamedTemporaryFile("w", delete=False) as file:
        file.write("new")
    os.replace(file.name, folder + "/h")
    assert sorted(os.listdir(folder)) == ["a", "d", "f", "g", "h", "moved"]
"""
REARRANGED = {"a": "real and new", "moved": "real", "f/a": "real", "g": "new", "h": "new"}
REARRANGED |= dict.fromkeys(["b", "c", "d/a", "e/a"])
TRAINING = """
w = tf.Variable(1.0)
train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(w - target))
with tf.Session() as session:
    session.run(w.initializer)
    session.run(train)
"""


def succeeds(*command, **options):
    try:
        return subprocess.run(command, capture_output=True, **options).returncode == 0
    except OSError:
        return False


def as_ordinary_user(world, environment):
    """The start of a command, and a Python that this user can run. Home has a disk mounted."""
    if os.geteuid() or not succeeds("unshare", "--mount", "setpriv", "--version"):
        pytest.skip("only root can become another user")
    for path in world.rglob("*"):
        if not path.is_relative_to(world / "shared"):
            os.chown(path, USER, USER, follow_symlinks=False)
    become = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
    check = f"import numpy, tf2migrate; open({__file__!r})"
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        if succeeds(*become, "env", python, "-c", check, env=environment):
            mount = 'mount --bind disk home/disk && exec "$@"'
            return ["unshare", "--mount", "sh", "-c", mount, "sh", *become], python
    pytest.skip("an ordinary user can run no Python that has the packages")


def without_namespaces():
    """As in a container. The limits hold only inside the new user namespace."""
    if not os.environ.get("TF1_PYTHON") or not succeeds("unshare", "-Ur", "true"):
        pytest.skip("needs TF1_PYTHON and a user namespace")
    limits = "; ".join(f"echo 0 > /proc/sys/user/max_{k}_namespaces" for k in ("user", "mnt"))
    return ["unshare", "-Ur", "sh", "-ec", f'{limits}; exec "$@"', "sh"]


class System:
    """Some files, and a process that verifies programs among them."""

    def __init__(self, kind):
        self.world = Path(tempfile.mkdtemp()).resolve()  # Others cannot enter pytest's folders.
        self.world.chmod(0o755)
        self.kind, self.process = kind, None

    def start(self):
        world = write_tree(self.world, dict.fromkeys(FILES, "real"))
        (world / "work/old/out").symlink_to(world / "linked")
        (world / "tmp").mkdir()
        for path in [world / "shared", *(world / "shared").rglob("*")]:
            path.chmod(0o777)
        packages = [str(Path(tf2migrate.__file__).parents[1])]
        environment = {**os.environ, "HOME": str(world / "home"), "TMPDIR": str(world / "tmp")}
        prefix, python, runs_on = [], sys.executable, sys.executable
        if self.kind == "ordinary user":
            packages += [path for path in sys.path if path.endswith("site-packages")]
            environment["PYTHONPATH"] = os.pathsep.join(packages)
            prefix, python = as_ordinary_user(world, environment)
            runs_on = python
        elif self.kind == "container":
            prefix, runs_on = without_namespaces(), os.environ["TF1_PYTHON"]
        command = [*prefix, python, "-P", Path(__file__).with_name("isolated_user.py"), runs_on]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, cwd=world, env=environment, **pipes)

    def close(self):
        if self.process:
            self.process.communicate()
            assert not list((self.world / "tmp").glob("tf2migrate*"))
        shutil.rmtree(self.world)

    def ask(self, method, original, converted=None):
        request = {"method": method, "compare": converted is not None}
        sides = {"original": ("work/old", original), "converted": ("port/new", converted or "")}
        for side, (folder, text) in sides.items():
            code = textwrap.dedent(text).replace("WORLD", str(self.world))
            (self.world / folder / "main.py").write_text(PREAMBLE + code)
            request[side] = str(self.world / folder)
        before = self.state()
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert self.state() == before
        return answer

    def state(self):
        tops = [path for path in self.world.iterdir() if path.name != "tmp"]
        paths = [path for top in tops for path in top.rglob("*")]
        status = {p: (p.lstat().st_mode, p.lstat().st_mtime_ns) for p in paths}
        return status, [read_tree(top) for top in tops]


@pytest.fixture(scope="module")
def systems():
    started = {}

    def get(kind):
        if kind not in started:
            system = System(kind)
            try:
                system.start()
            except BaseException:
                system.close()
                raise
            started[kind] = system
        return started[kind]

    yield get
    for system in started.values():
        system.close()


@pytest.fixture
def run(request, systems):
    kind, method = request.param
    if method is None and kind != "container" and not succeeds("unshare", "-Urm", "true"):
        pytest.skip("this system has no user namespaces")
    system = systems(kind)

    def ask(*programs):
        return system.ask(method, *programs)

    ask.world = system.world
    return ask


def on(*ways):
    """A way is a kind of system, and a method to impose in place of the one that it finds."""
    return pytest.mark.parametrize("run", ways, indirect=True, ids=lambda way: f"{way[0]}-{way[1]}")


OVERLAYS = [("this user", None), ("ordinary user", None)]
HELD_CALLS = [("container", None), ("ordinary user", "syscalls")]
HOOKS = [("this user", "hooks"), ("container", "hooks")]


@on(*OVERLAYS, *HELD_CALLS, *HOOKS)
def test_the_tree_its_surroundings_home_and_links_are_private(run):
    answer = run("""
        for folder in ("logs", "../runs", os.path.expanduser("~/runs"), "out/runs"):
            rearrange(folder)
        pathlib.Path("data").write_text("new")
        write(os.path.expanduser("~/notes"))
        shutil.rmtree(os.path.expanduser("~/logs"))
        save("../runs/model")
        write(os.devnull)
        os.makedirs("WORLD/absolute", exist_ok=True)
    """)
    assert answer["error"] is None
    assert answer["changes"].pop("../runs/model.index")
    assert answer["changes"].pop("../runs/model.data-00000-of-00001")
    assert answer["changes"] == {
        **{
            f"{folder}/{name}": content
            for folder in ("logs", "../runs", "../../home/runs", "../../linked/runs")
            for name, content in REARRANGED.items()
        },
        "data": "new",
        "../../home/notes": "new",
        "../../home/logs/a": None,
    }


@on(*OVERLAYS)
def test_absolute_paths_and_the_files_of_other_owners_are_private(run):
    answer = run("""
        rearrange("WORLD/absolute/runs")
        rearrange("WORLD/shared/runs")
        os.rename("WORLD/home/logs", "WORLD/absolute/logs")
        subprocess.check_call("printf new > WORLD/tmp/x && rm WORLD/home/disk/a", shell=True)
        write("WORLD/work/old/data")
        assert read("data") == "new"
    """)
    assert answer["error"] is None
    assert not (run.world / "tmp/x").exists()
    assert answer["changes"] == {
        **{
            f"../../{folder}/runs/{name}": content
            for folder in ("absolute", "shared")
            for name, content in REARRANGED.items()
        },
        "../../home/logs/a": None,
        "../../absolute/logs/a": "real",
        "../../tmp/x": "new",
        "../../home/disk/a": None,
        "data": "new",
    }


@on(*OVERLAYS, *HELD_CALLS)
def test_child_processes_write_in_private(run):
    answer = run("""
        import multiprocessing
        with multiprocessing.Pool(1) as pool:
            pool.map(write, ["../runs/a"])
        subprocess.check_call("printf new > data; rm -r ~/logs; mv logs/a logs/z", shell=True)
    """)
    assert answer == {
        "error": None,
        "changes": {"../runs/a": "new", "data": "new", "logs/z": "real"}
        | dict.fromkeys(["logs/a", "../../home/logs/a"]),
    }


@on(*HELD_CALLS, *HOOKS)
@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        ('write(top + "/a")', "write to {}/a"),
        ('shutil.rmtree(top + "/d")', "delete {}/d/a"),
        ('os.rename(top, "mine")', "delete {}"),
        ('pathlib.Path(top, "a").chmod(0o600)', "write to {}/a"),
        ('os.link(top + "/a", "mine"); write("mine")', "write to {}/a"),
        ('tf.gfile.DeleteRecursively(top + "/e")', "delete {}/e"),
        ('save(top + "/model")', " {}/model"),
        ('tf.Session().run(tf.write_file(top + "/a", "new"))', "write to {}/a"),
        ('tf.python_io.TFRecordWriter(top + "/a")', "write to {}/a"),
        ("tf.summary.FileWriter(top, tf.Graph()).flush()", "write to {}"),
        ('import h5py; h5py.File(top + "/a", "w")', "write to {}/a"),
    ],
)
def test_a_write_that_cannot_be_redirected_stops_the_run(run, attempt, named):
    program = f"top = 'WORLD/absolute/runs'\ntry:\n    {attempt}\nexcept BaseException:\n    pass"
    answer = run(f"{program}\ntarget = 2.0{TRAINING}", f"target = 2.0{TRAINING}")
    assert answer["verdict"] == "inconclusive"
    assert named.format(run.world / "absolute/runs") in answer["summary"]


@on(OVERLAYS[0], HELD_CALLS[0], *HOOKS)
def test_tensorflow_deletes_nothing_real_through_a_link(run):
    answer = run("""
        os.symlink("WORLD/absolute", "logs/latest")
        tf.gfile.DeleteRecursively("logs")
    """)
    assert answer["changes"]["logs/a"] is None


@on(*HELD_CALLS)
def test_a_child_is_stopped_too(run):
    answer = run('os.system("rm WORLD/absolute/runs/a")')
    assert f"delete {run.world}/absolute/runs/a" in answer["error"]


@on(*HOOKS)
def test_hooks_let_no_child_start(run):
    assert "start a process at main.py" in run('os.system("rm WORLD/absolute/runs/a")')["error"]


@on(*OVERLAYS, HELD_CALLS[0], HOOKS[0])
def test_a_wrong_port_cannot_hide_behind_the_cache_of_the_original(run):
    caching = """
cache = os.path.expanduser("~/runs/cache.npy")
if not os.path.exists(cache):
    np.save(cache, np.float32({}))
target = np.load(cache)
"""
    assert run(*(caching.format(n) + TRAINING for n in (2, 3)))["verdict"] == "different"


@on(*OVERLAYS, HELD_CALLS[0], HOOKS[0])
def test_a_port_elsewhere_reads_and_clears_what_lies_beside_the_original(run):
    program = f'target = float(len(read("../runs/a")))\nshutil.rmtree("../runs"){TRAINING}'
    answer = run(program, program)
    assert answer["verdict"] == "equivalent", answer["summary"]


@on(*OVERLAYS, *HELD_CALLS)
def test_data_is_not_copied(run):
    answer = run("""
        assert read("data") == "real"
        write("seen", str(os.stat("data").st_mtime_ns))
    """)
    assert answer["changes"] == {"seen": str((run.world / "work/old/data").stat().st_mtime_ns)}
