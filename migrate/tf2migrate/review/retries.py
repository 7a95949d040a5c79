"""When a request to a forge is sent again, and after how long."""

import re
import time
from contextlib import suppress
from typing import Any, Self

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

_LONGEST_WAIT = 300
_FIRST_WAIT = 60  # What GitHub asks for when it names no time.
_SERVER_ERRORS = (500, 502, 503, 504)
# GitHub's limits on new comments come as a 403 or a 422, with no header.
_TOO_FAST = re.compile(rb"rate limit|too quickly|spam|abuse", re.IGNORECASE)


class ForgeRetry(Retry):
    """Waits out rate limits. After a server's error only a GET is repeated: a POST may be in."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code in (403, 422, 429, *_SERVER_ERRORS)  # `increment` sees the answer.

    def increment(
        self, method: str | None = None, url: str | None = None, *args: Any, **options: Any
    ) -> Self:
        if response := options.get("response"):
            wait = self.get_retry_after(response)
            is_passing = method == "GET" and response.status in _SERVER_ERRORS
            if not (is_passing if wait is None else wait <= _LONGEST_WAIT):
                raise MaxRetryError(options["_pool"], url or "")
        return super().increment(method, url, *args, **options)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """None unless the answer is a rate limit."""
        if response.status not in (403, 422, 429, 503):
            return None
        with suppress(InvalidHeader, ValueError):
            if (told := super().get_retry_after(response)) is not None:
                return told
            if response.status != 422 and response.headers.get("X-RateLimit-Remaining") == "0":
                return max(int(response.headers.get("X-RateLimit-Reset", "")) - time.time(), 0) + 1
        if response.status == 429 or _TOO_FAST.search(response.data):
            return float(min(_FIRST_WAIT * 2 ** max(len(self.history) - 1, 0), _LONGEST_WAIT))
        return None


RETRIES = ForgeRetry(total=4, other=0, backoff_factor=1, raise_on_status=False)
