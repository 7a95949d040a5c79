"""A JSON client for a forge's API that pages, waits out rate limits and keeps its token secret."""

import email.utils
import http.client
import json
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from typing import Any

from tf2migrate.findings import Tf2MigrateError

_ATTEMPTS = 5
_LONGEST_WAIT = 300
_WAIT_IF_NOT_TOLD = 60
_TIMEOUT = 60
_MAX_PAGES = 200


class ForgeError(Tf2MigrateError):
    """A forge could not be reached, or refused a request. `status` is None without an answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following a redirect would hand the token to whichever host it names."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Client:
    def __init__(self, url: str, token: str, token_variable: str) -> None:
        self._url, self._token, self._token_variable = url, token, token_variable
        self._opener = urllib.request.build_opener(_NoRedirects)

    def get(self, path: str) -> Any:
        return self._request(path, None)[0]

    def post(self, path: str, payload: dict[str, Any]) -> None:
        self._request(path, json.dumps(payload).encode())

    def pages(self, path: str) -> Iterator[Any]:
        for page in range(1, _MAX_PAGES + 1):
            items, headers = self._request(f"{path}?per_page=100&page={page}", None)
            yield from items
            if not ('rel="next"' in headers.get("Link", "") or headers.get("X-Next-Page")):
                return
        raise ForgeError(f"{self._url}{path} has more than {_MAX_PAGES} pages of comments.")

    def _request(self, path: str, data: bytes | None) -> tuple[Any, Message]:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": "tf2migrate",
        }
        url = self._url + path
        attempts_left = _ATTEMPTS
        while True:
            attempts_left -= 1
            try:
                request = urllib.request.Request(url, data, headers)
                with self._opener.open(request, timeout=_TIMEOUT) as response:
                    return json.load(response), response.headers
            except urllib.error.HTTPError as error:
                with error:
                    said = error.read(65536).decode(errors="replace")
                wait = _seconds_to_wait(error, said)
                if wait is None or wait > _LONGEST_WAIT or not attempts_left:
                    raise self._refusal(url, error.code, said, wait) from None
                time.sleep(wait)
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise ForgeError(self._hidden(f"No usable answer from {url}: {error}.")) from None

    def _refusal(self, url: str, status: int, said: str, wait: float | None) -> ForgeError:
        advice = ""
        if wait is not None:
            advice = f" This is a rate limit: run the command again in {wait:.0f} seconds."
        elif status in (401, 403, 404):
            advice = f" Check that {self._token_variable} is valid and may comment there."
        elif 300 <= status < 400:
            advice = " Redirects are not followed: give the final address."
        said = " ".join(self._hidden(said).split())[:300]
        return ForgeError(self._hidden(f"{url} answered {status}: {said}.{advice}"), status)

    def _hidden(self, text: str) -> str:
        return text.replace(self._token, "***")


def _seconds_to_wait(error: urllib.error.HTTPError, said: str) -> float | None:
    """None unless the answer says to try again later."""
    headers = error.headers
    if error.code not in (403, 429, 503):
        return None
    with suppress(ValueError):
        if (after := headers.get("Retry-After", "").strip()).isdigit():
            return int(after)
        if after:
            return max(email.utils.parsedate_to_datetime(after).timestamp() - time.time(), 0)
        if headers.get("X-RateLimit-Remaining") == "0":
            return max(int(headers.get("X-RateLimit-Reset", "")) - time.time(), 0) + 1
    # GitHub's limit on new comments may come as a 403 with no header.
    return _WAIT_IF_NOT_TOLD if error.code == 429 or "rate limit" in said.lower() else None
