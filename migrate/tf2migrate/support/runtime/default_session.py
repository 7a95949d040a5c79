"""For code that asks whether a default session is open."""

_sessions: list["open_session"] = []


class open_session:
    """Stands where a default session was opened, for good or for a `with` block."""

    def __init__(self) -> None:
        _sessions.append(self)

    def __enter__(self) -> "open_session":
        return self

    def __exit__(self, *error: object) -> None:
        _sessions.remove(self)


def default_session() -> open_session | None:
    return _sessions[-1] if _sessions else None
