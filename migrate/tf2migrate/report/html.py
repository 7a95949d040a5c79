"""One self-contained HTML page for a set of verifications: no scripts, and nothing to fetch."""

from collections.abc import Sequence

import jinja2

from tf2migrate.findings import Conversion
from tf2migrate.report import html_charts, html_diff, html_overview
from tf2migrate.verification.result import SourcePair, Verification


def render_html(verifications: Sequence[Verification], conversion: Conversion | None = None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tf2migrate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.j2").render(
        verifications=verifications,
        conversion=conversion,
        overview=html_overview.overview(verifications, conversion),
        diffs=[html_diff.side_by_side(pair) for pair in _changed_files(verifications, conversion)],
        loss_chart=html_charts.loss_chart,
        error_grid=html_charts.error_grid,
    )
    # File names that are not valid text would make the page impossible to save.
    return page.encode(errors="backslashreplace").decode()


def _changed_files(
    verifications: Sequence[Verification], conversion: Conversion | None
) -> list[SourcePair]:
    """The files that ran, and those that were converted but never imported."""
    pairs = {pair.path: pair for each in verifications for pair in each.sources}
    for change in conversion.changes if conversion else ():
        for edit in change.edits:
            before, after = (html_diff.decode(data) for data in (edit.before or b"", edit.after))
            pairs.setdefault(edit.path, SourcePair(edit.path, before, after))
    return [pair for pair in pairs.values() if pair.original != pair.converted]
