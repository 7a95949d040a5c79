"""How a request to a forge can fail."""

from tf2migrate.findings import Tf2MigrateError


class ForgeError(Tf2MigrateError):
    """A forge could not be reached, or refused a request. `status` is None without an answer."""

    def __init__(self, message: str, status: int | None = None, said: str = "") -> None:
        super().__init__(message)
        self.status, self.said = status, said
