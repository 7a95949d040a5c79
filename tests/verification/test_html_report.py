"""The report and the text verdict. Layout is checked in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tf2migrate.findings import Change, Conversion, FileEdit, Finding, Kind, Program, Span, Status
from tf2migrate.report.html import render_html
from tf2migrate.report.verdict_text import verdict_json, verdict_text
from tf2migrate.verification.result import Unexercised, Verdict, Verification

PAIR = Path(__file__).with_name("pairs") / "two-players"
MARKUP = "</td><script>document.title = 1</script><b id=injected>"
MEASURE = """
<iframe src="report.html" width="1100" height="800"></iframe><pre></pre>
<script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  const look = selector => [...page.querySelectorAll(selector)].map(element => ({
    ...element.getBoundingClientRect().toJSON(),
    text: element.textContent,
    stroke: getComputedStyle(element).stroke,
  }));
  const selectors = ["polyline", ".removed", ".added", ".gradients .beyond", ".gradients .within",
    "h2 .verdict", "#injected, script", ".findings td", ".names td", "#conversion p",
    "#overview td"];
  document.querySelector("pre").textContent = JSON.stringify({
    ...Object.fromEntries(selectors.map(selector => [selector, look(selector)])),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>
"""


def seen_in_browser(page, folder):
    names = (os.environ.get("CHROME_BIN", "chromium"), "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    if browser is None:
        pytest.skip("no Chromium or Chrome on the path")
    (folder / "report.html").write_text(page, encoding="utf-8")
    (folder / "measure.html").write_text(MEASURE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [browser, *flags, "--dump-dom", (folder / "measure.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.S)[1]))


def test_the_report_shows_its_curves_and_diff_in_a_browser(compare, tmp_path):
    text = (PAIR / "tf2" / "main.py").read_text().replace("Adagrad(0.5", "Adagrad(0.9")
    result = compare(PAIR / "tf1", f"# {MARKUP}\n{text}")
    result = replace(
        result, variables=(replace(result.variables[0], original=MARKUP), *result.variables[1:])
    )
    finding = Finding(Span("main.py", 1, 1, 1, 2), "a-rule", Kind.FAULT, MARKUP)
    conversion = Conversion(
        (Program("main.py", ("main.py",), Status.CONVERTED, (finding,), uses_input=True),),
        (Change((FileEdit("tf2_support.py", None, b"class Input: ...\n"),), ()),),
        (finding,),
    )
    seen = seen_in_browser(render_html([result], conversion), tmp_path)

    def texts(selector):
        return [element["text"] for element in seen[selector]]

    assert texts("h2 .verdict") == ["different"]
    original, converted = seen["polyline"]
    assert original["stroke"] != converted["stroke"]
    assert all(curve["width"] > 400 and curve["height"] > 100 for curve in seen["polyline"])
    removed, added = seen[".removed"][0], seen[".added"][0]
    assert removed["width"] > 300 and removed["right"] <= added["left"]
    assert f"# {MARKUP}" in texts(".added") and "class Input: ..." in texts(".added")
    assert seen[".gradients .within"] and seen[".gradients .beyond"]
    assert MARKUP in texts(".findings td")
    assert any(name.startswith(MARKUP) for name in texts(".names td"))
    assert texts("#conversion p") == ["Some placeholders became Input keys in main.py."]
    assert texts("#overview td")[:3] == ["main.py", "converted", "different"]
    assert MARKUP in texts("#overview td")[3] and result.summary in texts("#overview td")[3]
    assert not seen["#injected, script"]
    assert seen["overflow"] == 0


def test_odd_values_render_in_every_format():
    result = Verification(
        Verdict.INCONCLUSIVE,
        "caf\udce9.py",
        "It printed \x1b[2J.",
        original_losses=(float("nan"), 1.0, float("inf")),
        unexercised=tuple(Unexercised("branch", f"number {n}") for n in range(7)),
        limits=("The run never happened.",),
    )
    page = render_html([result, result]).encode()
    assert page.count(b"<circle") == 2
    assert not re.search(rb'(src|href)="[^#]', page)
    assert json.loads(verdict_json(result))["original_losses"] == [None, 1.0, None]
    text = verdict_text(result)
    assert text.startswith("caf\\udce9.py: inconclusive\n  It printed \\x1b[2J.")
    assert "branch (7)" in text and "number 1" not in text
    assert "not covered: The run never happened." in text


def test_the_report_opens_with_every_program_and_calls_no_bridged_one_converted():
    programs = [Program(f"{s}.py", (), s, ()) for s in (Status.BRIDGED, Status.REFUSED)]
    result = Verification(Verdict.EQUIVALENT, "bridged.py", "", converted_environment="TF 2")
    page = render_html([result], Conversion(tuple(programs), (), ()))
    text = re.sub(r"<style>.*</style>|<[^>]*>|\s", " ", page, flags=re.S)
    rows = "bridged.py bridged equivalent It still builds .* refused.py refused not verified"
    assert re.search(rows, " ".join(text.split()))
    assert "converted" not in text + verdict_text(result)
