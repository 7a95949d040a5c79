import pytest

from tf2migrate import FileEdit, Program, Status
from tf2migrate.source import Project
from tf2migrate.source.requirements import packages_newly_needed, repin_requirements
from trees import write_tree


def program(entry, status):
    return Program(entry, (entry,), status, (), False)


CONVERTED = [program("main.py", Status.CONVERTED)]
EXAMPLES = [
    ("mac-requirements.txt", "tensorboard\rtensorflow==1.4\r", "tensorboard\rtensorflow>=2.20\r"),
    (
        "requirements.txt",
        "# tensorflow==1.0\r\nnumpy==1.15.4\r\nTensorFlow_GPU >= 1.4, <2  # old\r\n"
        "tqdm==4.1\r\nscipy>=1",
        "# tensorflow==1.0\r\nnumpy<2.6\r\ntensorboard\r\ntensorflow>=2.20  # old\r\n"
        "tqdm==4.1\r\nscipy>=1",
    ),
    (
        "requirements/base.txt",
        "tensorboard==1.9\ntensorflow; os_name == 'posix'\ntensorflow-hub==0.1\n",
        "tensorboard\ntensorflow>=2.20; os_name == 'posix'\ntensorflow-hub==0.1\n",
    ),
    (
        "dev-requirements.txt",
        "tensorflow==2.21.0\nnumpy==2.1\n",
        "tensorboard\ntensorflow==2.21.0\nnumpy==2.1\n",
    ),
    (
        "setup.py",
        "setup(keywords=['tensorflow'], install_requires=['a[b]', 'tensorflow', 'h5py<3'])",
        "setup(keywords=['tensorflow'], "
        "install_requires=['a[b]', 'tensorboard', 'tensorflow>=2.20', 'h5py'])",
    ),
    (
        "setup.py",
        "TF = 'tensorflow==1.15'\nsetup(extras_require={'tensorflow': [TF]})",
        "TF = 'tensorflow>=2.20'\nsetup(extras_require={'tensorflow': [TF]})",
    ),
    (
        "pyproject.toml",
        'dependencies = [\n  "tensorflow~=1.15",\n]\n',
        'dependencies = [\n  "tensorboard",\n  "tensorflow>=2.20",\n]\n',
    ),
    (
        "pyproject.toml",
        '[tool.poetry.dependencies]\npython = "^3.6"\ntensorflow = "^1.14"\nnumpy = "1.16"\n',
        '[tool.poetry.dependencies]\npython = "^3.11"\n'
        'tensorboard = "*"\ntensorflow = ">=2.20"\nnumpy = "<2.6"\n',
    ),
    (
        "environment.yml",
        "dependencies:\n  - python=3.6.8=h0\n  - numpy=1.15\n  - pip:\n    - tensorflow==1.12\n",
        "dependencies:\n  - python=3.11\n  - numpy<2.6\n"
        "  - pip:\n    - tensorboard\n    - tensorflow>=2.20\n",
    ),
]


@pytest.mark.parametrize(("path", "before", "after"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_repinning_settles_in_one_pass(path, before, after):
    change = repin_requirements(Project.from_texts({path: before}), CONVERTED, ["tensorboard"])
    assert change.edits == (FileEdit(path, before.encode(), after.encode()),)
    span = change.findings[0].span
    assert before.split("\n")[span.line - 1][span.column - 1 :].lower().startswith("tensorflow")
    assert not repin_requirements(
        Project.from_texts({path: after}), CONVERTED, ["tensorboard"]
    ).edits


def test_files_without_tensorflow_are_left_alone():
    texts = {"docs/requirements.txt": "numpy==1.15\n", "notes.txt": "tensorflow==1.4\n"}
    assert not repin_requirements(Project.from_texts(texts), CONVERTED, ["tensorboard"]).edits


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_the_encoding_is_kept(tmp_path, encoding):
    write_tree(tmp_path, {"requirements.txt": "tensorflow==1.4  # é\n".encode(encoding)})
    (edit,) = repin_requirements(Project.open(tmp_path), CONVERTED).edits
    assert edit.after == "tensorflow>=2.20  # é\n".encode(encoding)


def test_only_packages_that_the_conversion_brought_in_are_added():
    before = b"import scipy.misc\n"
    after = b"import scipy\nfrom PIL import Image  # not imageio\ntf.summary.scalar('a', 1)\n"
    assert packages_newly_needed([FileEdit("a.py", before, after)]) == ["pillow", "tensorboard"]


def test_each_file_follows_the_programs_that_it_serves():
    old, new = b"tensorflow==1.4\n", b"tensorflow>=2.20\n"
    folders = ["", "done/", "done/env/", "left/"]
    project = Project.from_texts({f"{folder}requirements.txt": old.decode() for folder in folders})
    programs = [program("done/a.py", Status.CONVERTED), program("left/b.py", Status.REFUSED)]
    change = repin_requirements(project, programs)
    files = {edit.path: edit.after for edit in change.edits}
    assert files == {
        "requirements.txt": new,
        "requirements-tf1.txt": old,
        "done/requirements.txt": new,
        "done/env/requirements.txt": new,
    }
    assert "left/b.py may need the old pins, which stay in" in max(change.findings).message
    again = Project.from_texts({path: content.decode() for path, content in files.items()})
    assert not repin_requirements(again, programs).edits
