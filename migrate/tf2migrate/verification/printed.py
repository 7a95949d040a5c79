"""Compares the numbers in two texts, whatever their wording, layout and precision."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tf2migrate.verification.lines import Line, Place, finite_size, is_whole
from tf2migrate.verification.tolerance import RESULT_FLOOR, Tolerance

_PEAK_SHARE = 0.05  # A loss that has fallen to nothing is measured by this share of its peak.
_LOOKAHEAD = 200


@dataclass(frozen=True)
class Gap:
    """A line of the original that the port lacks, or has with `found` in place of `expected`."""

    line: Line
    twin: Line | None = None
    expected: str | None = None
    found: str | None = None


class Texts:
    """`source` names the text for the tolerance: "printed", or a file."""

    def __init__(self, source: str, ours: Sequence[Line], tolerance: Tolerance) -> None:
        self._source, self._all, self._tolerance = source, ours, tolerance
        self.lines = [line for line in ours if _key(source, line) not in tolerance.volatile]
        self.agreed: list[Line] = []
        self.numbers_agreed = 0
        self._peaks: dict[tuple[int, int], float] = defaultdict(float)
        for line in self.lines:
            for i in line.decimals:
                self._peaks[line.words, i] = max(
                    self._peaks[line.words, i], finite_size(line.values[i])
                )

    @property
    def unsteady_sites(self) -> list[Place]:
        """Where some of the numbers were left out, such as times."""
        whole = {id(line) for line in self.lines if len(self._checked(line)) == len(line.numbers)}
        return [line.site for line in self._all if id(line) not in whole]

    def gaps(self, theirs: Sequence[Line]) -> list[Gap]:
        """Lines of one form must come in the same order. The port may print more."""
        offered, reworded = _by_form(theirs), []
        gaps, used = [], set()
        for form, lines in _by_form(self.lines).items():
            twins = offered.get(form, [])
            if not (is_one_to_one := len(twins) == len(lines)):
                lines = [line for line in lines if not _describes_graph(line)]
            start, failed = 0, False
            for index, line in enumerate(lines):
                spare = range(start, min(len(twins), start + _LOOKAHEAD))
                if is_one_to_one:
                    spare = range(index, index + 1)
                hit = next((i for i in spare if self._first_apart(line, twins[i]) is None), None)
                if hit is not None:
                    start = hit + 1
                    used.add(id(twins[hit]))
                    self._agree(line)
                elif len(twins) < len(lines):
                    reworded.append(line)
                elif not failed:
                    gaps.append(self._gap(line, twins[min(spare.start, len(twins) - 1)]))
                    failed = True
        rest = [line for line in theirs if id(line) not in used]
        gaps += self._find_reworded(reworded, rest)
        return sorted(gaps or self._surplus(theirs), key=lambda gap: gap.line.event)

    def _surplus(self, theirs: Sequence[Line]) -> Iterator[Gap]:
        """The port may print other things too, but not more numbers from the same statement."""
        offered, steady = _by_words(theirs), {id(line) for line in self.lines}
        for words, lines in _by_words(self._all).items():
            twins = offered.get(words, [])
            if len(twins) != len(lines) or not words:
                statements = {line.statement for line in lines}
                twins = [twin for twin in twins if twin.statement in statements]
            expected, found = (sum(len(line.numbers) for line in side) for side in (lines, twins))
            is_data = any(line.decimals or line.in_array or not line.site for line in lines)
            if found > expected and is_data and all(id(line) in steady for line in lines):
                yield Gap(lines[-1], twins[-1], f"{expected} numbers", str(found))

    def _find_reworded(self, lines: list[Line], rest: list[Line]) -> Iterator[Gap]:
        """Look for their numbers, in order, in all that is left of the port's text."""
        pool = [number for line in rest for number in line.numbers]
        by_statement = {line.statement: line for line in rest[::-1] if line.statement}
        starts: dict[Place, int] = defaultdict(int)
        for line in sorted(lines, key=lambda line: line.event):
            if (start := starts[line.site]) < 0:
                continue
            twin = by_statement.get(line.statement)
            if twin and twin.words != line.words and self._says_other_words(line, twin):
                starts[line.site] = -1
                yield Gap(line, twin)
                continue
            checked = self._checked(line)
            for i in [i for i in line.decimals if i in checked] or checked:
                later = range(start, len(pool))
                hit = next((at for at in later if self._is_near(line, i, pool[at])), None)
                if hit is None:
                    alike = (other for other in rest if other.form == line.form)
                    twin = next((other for other in alike if other.round == line.round), None)
                    yield self._gap(line, twin) if twin else Gap(line, expected=line.numbers[i])
                    start = -1
                    break
                start = hit + 1
            else:
                self._agree(line)
            starts[line.site] = start

    def _says_other_words(self, line: Line, twin: Line) -> bool:
        """Such as the name of a predicted class."""
        is_steady = _key(self._source, line, "words") not in self._tolerance.volatile
        return is_steady and line.is_plain and twin.is_plain and not line.early

    def _agree(self, line: Line) -> None:
        self.agreed.append(line)
        self.numbers_agreed += len(self._checked(line))

    def _gap(self, line: Line, twin: Line) -> Gap:
        position = self._first_apart(line, twin) or 0
        if not line.numbers:
            return Gap(line, twin)
        return Gap(line, twin, line.numbers[position], twin.numbers[position])

    def _checked(self, line: Line) -> list[int]:
        volatile, positions = self._tolerance.volatile, range(len(line.numbers))
        return [i for i in positions if not volatile or _key(self._source, line, i) not in volatile]

    def _first_apart(self, line: Line, twin: Line) -> int | None:
        apart = (i for i in self._checked(line) if not self._is_near(line, i, twin.numbers[i]))
        return next(apart, None)

    def _is_near(self, line: Line, position: int, found: str) -> bool:
        expected, value = line.numbers[position], line.values[position]
        if expected == found or value == float(found):
            return True
        tolerance, size = self._tolerance, line.size(position)
        key = _noise_key(self._source, line, position)
        allowed = tolerance.noise_at(key, line.step) * max(size, RESULT_FLOOR)
        if not (is_whole(expected) and is_whole(found)):
            size = max(size, _PEAK_SHARE * self._peaks[line.words, position])
            allowed += tolerance.for_result("float32", size)
            allowed += 1.01 * _last_digit(expected, found)
        return abs(value - float(found)) <= allowed


def note_noise(
    source: str, ours: Sequence[Line], shaken: Sequence[Line], note: Callable[..., None]
) -> None:
    for line, twin in _twins(ours, shaken):
        for i in (
            range(len(line.numbers)) if twin and len(twin.numbers) == len(line.numbers) else ()
        ):
            if twin and twin.numbers[i] != line.numbers[i]:
                error, size = abs(line.values[i] - twin.values[i]), max(line.size(i), RESULT_FLOOR)
                note(_noise_key(source, line, i), line.step, error, size)


def volatile(source: str, ours: Sequence[Line], again: Sequence[Line]) -> Iterator[str]:
    """The lines, words and numbers that change from one run of the original to the next."""
    for line, twin in _twins(ours, again):
        if twin is None or len(twin.numbers) != len(line.numbers):
            yield _key(source, line)
            continue
        if twin.words != line.words:
            yield _key(source, line, "words")
        pairs = enumerate(zip(line.numbers, twin.numbers, strict=True))
        yield from (_key(source, line, i) for i, (a, b) in pairs if a != b)


def _twins(ours: Sequence[Line], again: Sequence[Line]) -> Iterator[tuple[Line, Line | None]]:
    sites: dict[Place, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((ours, again)):
        for line in lines:
            sites[line.site][side].append(line)
    for first, second in sites.values():
        for index, line in enumerate(first):
            yield line, second[index] if len(first) == len(second) else None


def _key(source: str, line: Line, part: object = "") -> str:
    """One helper may print many kinds of line, which the count of their numbers tells apart."""
    return f"{source}:{line.site}:{len(line.numbers)}:{part}"


def _noise_key(source: str, line: Line, position: int) -> str:
    return _key(source, line, "array" if position in line.in_array else position)


def _by_form(lines: Sequence[Line]) -> dict[tuple[int, int], list[Line]]:
    forms = defaultdict(list)
    for line in lines:
        forms[line.form].append(line)
    return forms


def _by_words(lines: Sequence[Line]) -> dict[int, list[Line]]:
    groups = defaultdict(list)
    for line in lines:
        if not line.early and line.is_plain:
            groups[line.words].append(line)
    return groups


def _describes_graph(line: Line) -> bool:
    """Shapes and counts, which a port prints more or less often, as it traces."""
    return line.early and not line.decimals


def _last_digit(*numbers: str) -> float:
    """A unit in the last place of the coarser number, unless it may just have lost its zeros."""
    units = []
    for number in numbers:
        digits, _, exponent = number.lower().partition("e")
        places = len(digits.partition(".")[2])
        if places > 1 or (places == 1 and (exponent or abs(float(number)) >= 2)):
            units.append(10.0 ** min(int(exponent or 0) - places, 300))
    return max(units, default=0.0)
