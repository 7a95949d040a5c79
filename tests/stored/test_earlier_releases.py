"""What users stored with an earlier release still works. record.py writes the files here."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

import tf2migrate
from running import assert_same_numbers, conversion_of, output_of
from tf2migrate.engine.catalog import load_rules
from tf2migrate.source.configuration import Configuration, Entry, load_configuration
from tf2migrate.source.in_place import roll_back
from trees import read_tree, write_tree


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def stored(request, tmp_path):
    files = json.loads(request.param.read_text())
    return write_tree(tmp_path, {path: text.encode("latin-1") for path, text in files.items()})


def test_a_checkpoint_resumes_in_todays_conversion(stored):
    tf2migrate.convert(stored / "old", out=stored / "today")
    checkpoint = {f"runs/{name}": data for name, data in read_tree(stored / "new/runs").items()}
    printed = output_of(read_tree(stored / "today") | checkpoint, "train.py")
    assert_same_numbers((stored / "resumed.txt").read_text(), printed)


def test_an_output_folder_takes_more_programs_and_new_versions(stored):
    old, new, before = stored / "old", stored / "new", read_tree(stored / "new")
    tf2migrate.convert(old, out=new, entries=["other.py"])
    after = read_tree(new)
    changed = {path for path in before if after[path] != before[path]}
    assert changed == {".tf2migrate-out.json", "other.py"}
    assert_same_numbers((stored / "resumed.txt").read_text(), output_of(after, "train.py"))
    afresh = {path: data for path, data in after.items() if not path.startswith("runs/c")}
    expected = output_of(read_tree(old), "other.py", tf1=True)
    assert_same_numbers(expected, output_of(afresh, "other.py"))

    (old / "train.py").write_text((old / "train.py").read_text() + "print('done')\n")
    kept = tf2migrate.convert(old, out=new).originals
    assert (new / "train.py").read_text().endswith("print('done')\n")
    assert read_tree(kept) == {"train.py": before["train.py"]}


def test_a_converted_folder_is_converted_further_in_place(stored):
    new, other = stored / "new", (stored / "old/other.py").read_text()
    write_tree(new, {"later.py": other.replace("runs", "later"), "later/.keep": ""})
    before = read_tree(new)
    tf2migrate.convert(new, in_place=True, entries=["train.py", "later.py"])
    after = read_tree(new)
    assert {path for path in before if after[path] != before[path]} == {"later.py"}
    assert_same_numbers((stored / "resumed.txt").read_text(), output_of(after, "train.py"))
    assert_same_numbers(output_of(before, "later.py", tf1=True), output_of(after, "later.py"))


def test_a_program_that_imports_an_earlier_conversion_is_refused_with_the_reason(stored):
    files = {path: (stored / "new" / path).read_text() for path in ("tf2_support.py", "train.py")}
    later = "import train\n" + (stored / "old/other.py").read_text()
    conversion = conversion_of(files | {"later.py": later}, ["later.py"])
    assert [program.status for program in conversion.programs] == ["refused"]
    assert not conversion.changes
    (finding,) = (f for f in conversion.findings if f.kind == "manual")
    assert finding.span.path == "train.py" and "from an earlier conversion" in finding.message


def test_an_interrupted_conversion_rolls_back(stored):
    assert read_tree(stored / "interrupted")["train.py"] != read_tree(stored / "old")["train.py"]
    roll_back(stored / "interrupted")
    assert read_tree(stored / "interrupted") == read_tree(stored / "old")


def test_a_configuration_means_the_same(stored):
    old = stored / "old"
    entry = Entry("train.py", ("--epochs", "1"), ".")
    assert load_configuration(old) == Configuration(
        old, (entry,), ("third_party/",), ("repair-*",), ("requirements-pin",)
    )
    checked = tf2migrate.check(old)
    assert ([Path(p.entry).name for p in checked.programs], checked.findings) == (["train.py"], ())


def test_the_sample_plugin_converts_to_the_same_numbers(stored, monkeypatch, request):
    plugin = stored / "plugin"
    install_as_pip_would(plugin, monkeypatch)
    request.addfinalizer(load_rules.cache_clear)
    load_rules.cache_clear()
    tf2migrate.convert(plugin / "program", out=stored / "today")
    original = read_tree(plugin / "program") | {"housenet.py": read_tree(plugin)["housenet.py"]}
    assert_same_numbers(output_of(original, tf1=True), output_of(read_tree(stored / "today")))


def install_as_pip_would(project, monkeypatch):
    groups = tomllib.loads((project / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, points),) = groups.items()
    lines = [f"[{group}]", *(f"{name} = {module}" for name, module in points.items())]
    metadata = {"METADATA": "Name: stored\nVersion: 1\n", "entry_points.txt": "\n".join(lines)}
    write_tree(project / "stored-1.dist-info", metadata)
    monkeypatch.syspath_prepend(project)
    for module in points.values():  # Other tests load today's sample under the same name.
        monkeypatch.setitem(sys.modules, module, None)
        del sys.modules[module]
