import ast
import configparser
import json
import subprocess
import sys
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tf2migrate import Change, Conversion, FileEdit, Kind, Program, Status
from tf2migrate.source import Project
from tf2migrate.source.requirements import with_requirements
from trees import write_tree

WRITES_SUMMARIES = Change((FileEdit("main.py", b"", b"tf.summary.scalar('a', 1)"),), ())


def mend(files, programs=None, changes=()):
    """The new texts, and the message at each line that needs a person."""
    project = files if isinstance(files, Project) else Project.from_texts(files)
    programs = programs or {"main.py": Status.CONVERTED}
    programs = tuple(Program(entry, (entry,), status, ()) for entry, status in programs.items())
    done = with_requirements(project, Conversion(programs, tuple(changes), ()))
    edits = [edit for change in done.changes[len(changes) :] for edit in change.edits]
    manual = [finding for finding in done.findings if finding.kind is Kind.MANUAL]
    return (
        {edit.path: edit.after.decode() for edit in edits},
        {f"{finding.span.path}:{finding.span.line}": finding.message for finding in manual},
    )


WHEELS = "https://example.invalid/tensorflow_gpu-1.15.0-cp37-cp37m-linux_x86_64.whl"
NEW = "tensorflow>=2.20\nnumpy<2.6\n"
EXAMPLES = {
    "parentheses": ("requirements.txt", "tensorflow (==1.15.0)\n", NEW),
    "url": ("requirements.txt", f"tensorflow @ {WHEELS}\n", NEW),
    "bare url": ("requirements.txt", f"{WHEELS}\n", NEW),
    "typo": ("requirements.in", "tensorflow=1.4\n", NEW),
    "both packages": ("reqs.txt", "tensorflow-gpu==1.4\ntensorflow==1.4\n", NEW),
    "dead marker": ("requirements.txt", 'tensorflow==1.15; python_version < "3.8"\n', NEW),
    "live marker": (
        "requirements/base.txt",
        "tensorflow; os_name == 'posix'\nfutures==3; python_version < '3'\nnumpy>=1.14",
        "tensorflow>=2.20; os_name == 'posix'\nfutures==3; python_version < '3'\nnumpy>=1.14,<2.6",
    ),
    "old mac": ("requirements.txt", "tensorflow==1.4\rsix", "tensorflow>=2.20\rnumpy<2.6\rsix"),
    "chosen pins": (
        "requirements.txt",
        "# tensorflow==1.0\r\n-e .\r\nTensorFlow_GPU >= 1.4, <2  # old\r\ntqdm==4.1\r\n"
        "scipy>=1,!=1.2,<1.4\r\nsklearn==0.0\r\nenum34\r\nnumpy~=1.15",
        "# tensorflow==1.0\r\n-e .\r\ntensorflow>=2.20  # old\r\ntqdm==4.1\r\n"
        "scipy>=1,!=1.2\r\nscikit-learn\r\nnumpy>=1.15,<2.6",
    ),
    "freeze": (
        "requirements.txt",
        "absl-py==0.7.1\ngast==0.2.2\nKeras==2.2.4\nnumpy @ file:///tmp/build/numpy_1/work\n"
        "tensorflow-estimator==1.14.0\ntensorflow-gpu==1.14.0\ntqdm==4.1\n",
        "absl-py>=0.7.1\ngast>=0.2.2\nKeras>=2.2.4\nnumpy<2.6\ntensorflow>=2.20\ntqdm>=4.1\n",
    ),
    "tensorflow left out": ("requirements.txt", "h5py<3\n", f"h5py\n{NEW}"),
    "setup.py": (
        "setup.py",
        "setup(keywords=['tensorflow'], python_requires='>=3.5,<3.8',\n"
        "  install_requires=['enum34', 'tensorflow', 'h5py<3; os_name == \"nt\"'],\n"
        "  extras_require={'tensorflow': ['tensorflow-gpu>=1.12,<2']})",
        "setup(keywords=['tensorflow'], python_requires='>=3.11',\n"
        "  install_requires=['tensorflow>=2.20', 'numpy<2.6', 'h5py; os_name == \"nt\"'],\n"
        "  extras_require={'tensorflow': ['tensorflow>=2.20']})",
    ),
    "setup.py, chosen as it runs": (
        "setup.py",
        'TF = "tensorflow-gpu" if gpu else "tensorflow==1.15"\nDEPS = [\n  TF,\n  "six",\n]\n',
        'TF = "tensorflow>=2.20" if gpu else "tensorflow>=2.20"\n'
        'DEPS = [\n  TF,\n  "six",\n  "numpy<2.6",\n]\n',
    ),
    "setup.cfg": (
        "setup.cfg",
        "[options]\npython_requires = ==3.6.*\ninstall_requires =\n    # ML\n    tensorflow<2\n"
        "zip_safe = no\n[options.extras_require]\ngpu = tensorflow-gpu==1.15; six\n",
        "[options]\npython_requires = >=3.11\ninstall_requires =\n    # ML\n    tensorflow>=2.20\n"
        "    numpy<2.6\nzip_safe = no\n[options.extras_require]\ngpu =\n    tensorflow>=2.20\n"
        "    six\n",
    ),
    "setup.cfg from an old mac": (
        "setup.cfg",
        "[options]\rInstall-Requires =\r  tensorflow<2\r",
        "[options]\rInstall-Requires =\r  tensorflow>=2.20\r  numpy<2.6\r",
    ),
    "PEP 621": (
        "pyproject.toml",
        '[project]\nrequires-python = ">=3.6,<3.8"\nkeywords = ["tensorflow"]\n'
        'dependencies = [\n  "six",  # Old.\n  "enum34",\n  "tensorflow==1.15.*",\n]\n',
        '[project]\nrequires-python = ">=3.11"\nkeywords = ["tensorflow"]\n'
        'dependencies = [\n  "six",  # Old.\n  "tensorflow>=2.20",\n  "numpy<2.6",\n]\n',
    ),
    "Poetry": (
        "pyproject.toml",
        '[tool.poetry.dependencies]\npython = "~2.7 || ^3.6"\ntensorflow = "^1.15"  # ML\n'
        'tensorflow-gpu = {version = "^1.15", optional = true}\nnumpy = {version = "~1.16"}\n'
        'tqdm = "^4.1"\n[tool.poetry.extras]\ngpu = ["tensorflow-gpu"]\n',
        '[tool.poetry.dependencies]\npython = ">=3.11,<4"\ntensorflow = ">=2.20"  # ML\n'
        'numpy = {version = ">=1.16,<2.6"}\n'
        'tqdm = "^4.1"\n[tool.poetry.extras]\ngpu = ["tensorflow"]\n',
    ),
    "Pipfile": (
        "Pipfile",
        '[packages]\r\ntensorflow-gpu = "==1.14"\r\n\r\n[requires]\r\npython_version = "3.6"\r\n',
        '[packages]\r\ntensorflow = ">=2.20"\r\nnumpy = "<2.6"\r\n\r\n'
        '[requires]\r\npython_version = "3.11"\r\n',
    ),
    "conda": (
        "environment.yml",
        'dependencies:\n  - python 3.6\n  - "numpy=1.16"\n  - conda-forge::tensorflow=1.14',
        "dependencies:\n  - python=3.11\n  - numpy>=1.16,<2.6\n  - pip\n  - pip:\n"
        "    - tensorflow>=2.20\n",
    ),
    "conda's export": (
        "env.gpu.yaml",
        "dependencies:\n- _libgcc_mutex=0.1=main\n- cudnn=7.6.0=cuda10.0_0\n- openssl=1.0.2l=0\n"
        "- pip=19.1=py36_0\n- python=3.6.9=h2_0\n- tensorflow=1.14.0=gpu_py36h3_0\n"
        "- tensorflow-base=1.14.0=py36_0\n- pip:\n  - scipy==1.1\nprefix: /opt/x\n",
        "dependencies:\n- _libgcc_mutex>=0.1\n- openssl\n- pip>=19.1\n- python=3.11\n"
        "- pip:\n  - tensorflow>=2.20\n  - numpy<2.6\n  - scipy>=1.1\nprefix: /opt/x\n",
    ),
}


@pytest.mark.parametrize(("path", "before", "after"), EXAMPLES.values(), ids=EXAMPLES)
def test_repinning_settles_in_one_pass(path, before, after):
    assert mend({path: before}) == ({path: after}, {})
    assert mend({path: after}) == ({}, {})


def test_the_result_resolves_with_the_packages_that_are_installed(tmp_path):
    before = (
        "absl-py==0.7.1\nKeras==2.2.4\nnumpy==1.16.4\nrequests==2.18.4\nscipy==1.1.0\n"
        "tensorboard==1.14.0\ntensorflow-estimator==1.14.0\ntensorflow-gpu==1.14.0\n"
    )
    after, _ = mend({"requirements.txt": before}, {"main.py": Status.BRIDGED})
    write_tree(tmp_path, after | {"old.txt": before})
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--dry-run", "--no-index", "-qr"]
    runs = [subprocess.run([*pip, name], cwd=tmp_path) for name in ("requirements.txt", "old.txt")]
    assert [run.returncode for run in runs] == [0, 1]


def test_a_current_tensorflow_only_gains_what_the_new_code_needs():
    files = {"requirements.txt": "tensorflow==2.21.0\nscipy==1.16\n"}
    after = {"requirements.txt": "tensorflow==2.21.0\ntensorboard\nscipy==1.16\n"}
    assert mend(files, changes=[WRITES_SUMMARIES]) == (after, {})


def test_only_packages_that_the_conversion_brought_in_are_added():
    edit = FileEdit("a.py", b"import scipy.misc\n", b"import scipy\nimport PIL  # not imageio\n")
    after, _ = mend({"requirements.txt": "tensorflow\n"}, changes=[Change((edit,), ())])
    assert after == {"requirements.txt": f"{NEW}pillow\n"}


def test_other_files_are_left_alone():
    texts = {"docs/requirements.txt": "numpy==1.15\n", "notes.txt": "tensorflow==1.4\n"}
    texts |= {"deps.txt": "six is a number\ntensorflow is a word\n", "env.yml": "name: CartPole\n"}
    assert mend(texts) == ({}, {})


def test_includes_are_followed_and_their_old_pins_kept_for_a_refused_program():
    files = {
        "requirements.txt": "-r lists/ml.txt\n--constraint=lists/pins.txt\n-r lists/web.txt\n",
        "lists/ml.txt": "tensorflow\n-r ../requirements.txt\n",
        "lists/pins.txt": "tensorflow==1.15\nh5py==2.10\n",
        "lists/web.txt": "bottle==0.12\n",
    }
    after, _ = mend(files, {"a.py": Status.PARTIAL, "b.py": Status.REFUSED})
    assert after == {
        "lists/ml.txt": f"{NEW}-r ../requirements.txt\n",
        "lists/pins.txt": "tensorflow>=2.20\nh5py>=2.10\n",
        "requirements-tf1.txt": "-r lists/ml-tf1.txt\n--constraint=lists/pins-tf1.txt\n"
        "-r lists/web.txt\n",
        "lists/ml-tf1.txt": "tensorflow\n-r ../requirements-tf1.txt\n",
        "lists/pins-tf1.txt": files["lists/pins.txt"],
    }


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "setup(install_requires=['tensorflow>=1.15,<2', 'six'])"},
        {"pyproject.toml": '[tool.poetry.dependencies]\ntensorflow = "^1.15"\nsix = "*"\n'},
    ],
)
def test_a_refused_program_gets_a_list_where_the_file_cannot_be_copied(files):
    after, _ = mend(files, {"a.py": Status.CONVERTED, "b.py": Status.REFUSED})
    assert after["requirements-tf1.txt"] == "tensorflow>=1.15,<2\nsix\n"


@pytest.mark.parametrize(("other", "is_kept"), [("tf.Session()", True), ("db.Session()", False)])
def test_the_old_pins_stay_for_a_program_that_was_not_asked_for(other, is_kept):
    after, _ = mend({"requirements.txt": "tensorflow<2\n", "other.py": other})
    assert ("requirements-tf1.txt" in after) is is_kept


def test_each_file_follows_the_programs_that_it_serves():
    old, folders = "tensorflow==1.4\n", ["", "done/", "done/env/", "left/", "bridged/"]
    files = {f"{folder}requirements.txt": old for folder in folders}
    programs = {"done/a.py": Status.CONVERTED, "left/b.py": Status.REFUSED}
    programs["bridged/c.py"] = Status.BRIDGED
    after, _ = mend(files, programs)
    assert after == {
        "requirements.txt": f"{NEW}tf-keras>=2.20\ntf-slim>=1.1\n",
        "requirements-tf1.txt": old,
        "bridged/requirements.txt": f"{NEW}tf-keras>=2.20\ntf-slim>=1.1\n",
        "done/requirements.txt": NEW,
        "done/env/requirements.txt": NEW,
    }
    assert mend(files | after, programs) == ({}, {})


def test_requirements_are_written_only_for_a_bridged_program(tmp_path):
    assert mend({}) == ({}, {})
    after, _ = mend({}, {"a.py": Status.BRIDGED, "b.py": Status.REFUSED})
    assert after["requirements.txt"].endswith(f"\n{NEW}tf-keras>=2.20\ntf-slim>=1.1\n")
    assert after["requirements-tf1.txt"] == "tensorflow==1.15.5\nprotobuf<3.21\n"
    write_tree(tmp_path, {"a.py": "", "requirements.txt": "tensorflow==1.4\n"})
    alone, _ = mend(Project.open(tmp_path / "a.py"), {"a.py": Status.BRIDGED})
    assert alone == {"requirements-bridge.txt": after["requirements.txt"]}


def test_hashes_go_from_all_files_that_are_installed_together():
    files = {
        "requirements.txt": "-r more.txt\ntensorflow==1.15.0 \\\n    --hash=sha256:aa \\\n"
        "    --hash=sha256:bb\n    # via me\n",
        "more.txt": "--require-hashes\ngym==0.15.3 --hash=sha256:cc\n",
    }
    after, left = mend(files)
    assert after == {
        "requirements.txt": f"-r more.txt\n{NEW}    # via me\n",
        "more.txt": "\ngym==0.15.3\n",
    }
    assert left.keys() == {"requirements.txt:3", "more.txt:1"}


@pytest.mark.parametrize(
    ("path", "text", "line", "words"),
    [
        ("requirements.txt", "six\ntensorflow-addons==0.6\ntensorflow<2", 2, "Replace it"),
        ("requirements.txt", "tensorflow<2\ndm-sonnet==1.36", 2, "version 2 or later"),
        ("requirements.txt", "\n-e git+https://example.invalid/a#egg=tensorflow", 2, "address"),
        ("requirements.txt", "tensorflow<2\n./own-1.0-cp36-cp36m-linux_x86_64.whl", 2, "before 3"),
        ("requirements.txt", "tensorflow<2\ntqdm = 4", 2, "pip can read"),
        ("setup.py", "V = '1.4'\nsetup(install_requires=['tensorflow==' + V])", 2, "by hand"),
        ("pyproject.toml", "[project]\ndependencies = [tensorflow]\n", 2, "not valid TOML"),
        ("Pipfile", '[packages]\ntensorflow = "*"\n\ntflearn = "*"\n', 4, "Replace it"),
        ("environment.yml", "name: a\ndependencies: [tensorflow=1.4]\n", 2, "one item to a line"),
        ("poetry.lock", '[[package]]\nname = "tensorflow"\n', 2, "Run `poetry lock`"),
    ],
)
def test_what_cannot_be_mended_is_reported_at_its_line(path, text, line, words):
    _, left = mend({"requirements-dev.txt": "tensorflow<2", path: text})
    assert list(left) == [f"{path}:{line}"]
    assert words in left[f"{path}:{line}"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "latin-1"])
def test_the_encoding_is_kept_and_gitignore_hides_nothing(tmp_path, encoding):
    text = "tensorflow{}  # é\nnumpy<2.6\n"
    files = {"requirements.txt": text.format("==1.4").encode(encoding), ".gitignore": "*.txt"}
    program = Program("a.py", ("a.py",), Status.CONVERTED, ())
    done = with_requirements(
        Project.open(write_tree(tmp_path, files)), Conversion((program,), (), ())
    )
    assert done.changes[0].edits[0].after == text.format(">=2.20").encode(encoding)
    assert [(f.span.line, f.span.column, f.kind) for f in done.findings] == [(1, 1, Kind.REWRITE)]


LINES = (
    "tensorflow==1.15|tensorflow-gpu>=1.4,<2|tensorflow-cpu|numpy==1.16|enum34|tqdm==4.1|sklearn|"
    "scikit-learn<1|h5py<3; os_name == 'nt'|tensorflow<2; python_version < '3.8'|Keras~=2.2"
).split("|")


def poetry_line(line):
    need = Requirement(line)
    marker = f", markers = {json.dumps(str(need.marker))}" if need.marker else ""
    return need.name, f'{need.name} = {{version = "{need.specifier or "*"}"{marker}}}\n'


def toml_lines(text):
    table = tomllib.loads(text)["tool"]["poetry"]["dependencies"]
    rows = {k: v if isinstance(v, dict) else {"version": v} for k, v in table.items()}
    return [
        name + row["version"].strip("*") + (f"; {row['markers']}" if "markers" in row else "")
        for name, row in rows.items()
    ]


def cfg_lines(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return parser["options"]["install_requires"].strip().split("\n")


# How to write a list in each format, and how another parser reads it.
FORMATS = [
    ("requirements.txt", "\n".join, lambda text: list(filter(None, text.split("\n")))),
    ("setup.py", lambda lines: f"requires = {lines}", lambda text: ast.literal_eval(text[11:])),
    ("setup.cfg", lambda lines: "\n  ".join(["[options]\ninstall_requires =", *lines]), cfg_lines),
    (
        "pyproject.toml",
        lambda lines: f"[project]\ndependencies = {json.dumps(lines)}",
        lambda text: tomllib.loads(text)["project"]["dependencies"],
    ),
    (
        "pyproject.toml",
        lambda lines: (
            "[tool.poetry]\n[build-system]\n[tool.poetry.dependencies]\n"
            + "".join(dict(map(poetry_line, lines)).values())
        ),
        toml_lines,
    ),
    (
        "environment.yml",
        lambda lines: yaml.safe_dump({"dependencies": [{"pip": lines}]}).rstrip(),
        lambda text: yaml.safe_load(text)["dependencies"][0]["pip"],
    ),
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(FORMATS), st.lists(st.sampled_from(LINES), max_size=5, unique=True))
def test_any_list_in_any_format_comes_out_valid_and_settled(form, lines):
    path, write, read = form
    after, left = mend({path: write(["six", *lines][::-1])})
    needs = [Requirement(line) for line in read(after[path])]
    live = [need for need in needs if "python_version" not in str(need.marker)]
    versions = {"tensorflow": "2.21", "tensorflow-cpu": "2.21", "numpy": "2.4", "tqdm": "4.1"}
    assert all(need.specifier.contains(versions.get(need.name, "99")) for need in live)
    names = {need.name for need in live}
    assert names & {"tensorflow", "tensorflow-cpu"} and names >= {"six", "numpy"}
    assert not (names & {"tensorflow-gpu", "enum34", "sklearn"} or left)
    assert mend(after) == ({}, {})
