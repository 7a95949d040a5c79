"""How long work says where it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

_Result = TypeVar("_Result")


class Progress(str):
    """A line of text. If `total` is not 0, `done` of so many parts are finished."""

    done: int
    total: int

    def __new__(cls, activity: str, done: int = 0, total: int = 0) -> Self:
        line = super().__new__(cls, f"{activity} ({done} of {total} done)" if total else activity)
        line.done, line.total = done, total
        return line


Listener = Callable[[Progress], None]


def tell(listener: Listener | None, activity: str, done: int = 0, total: int = 0) -> None:
    if listener:
        listener(Progress(activity, done, total))


def announced(
    results: Iterable[_Result], activities: Sequence[str], listener: Listener | None
) -> Iterator[_Result]:
    """Tells of each activity before it waits for that one's result."""
    waiting = iter(results)
    for done, activity in enumerate(activities):
        tell(listener, activity, done, len(activities))
        yield next(waiting)
