"""A JSON client for a forge's API that pages, waits out rate limits and keeps its token secret."""

import urllib.request
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import urllib3

from tf2migrate.review.errors import ForgeError
from tf2migrate.review.retries import RETRIES

_TIMEOUT = 60
_MAX_PAGES = 200


class Client:
    def __init__(self, url: str, token: str, token_variable: str) -> None:
        self._url, self._token, self._token_variable = url, token, token_variable

    def get(self, path: str) -> Any:
        return self._request("GET", path)[0]

    def post(self, path: str, payload: dict[str, Any]) -> None:
        self._request("POST", path, payload)

    def pages(self, path: str) -> Iterator[Any]:
        for page in range(1, _MAX_PAGES + 1):
            items, headers = self._request("GET", f"{path}?per_page=100&page={page}")
            yield from items
            if not ('rel="next"' in headers.get("Link", "") or headers.get("X-Next-Page")):
                return
        raise ForgeError(f"{self._url}{path} has more than {_MAX_PAGES} pages of comments.")

    def _request(
        self, method: str, path: str, payload: object = None
    ) -> tuple[Any, urllib3.HTTPHeaderDict]:
        url = self._url + path
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json",
            "User-Agent": "tf2migrate",
        }
        try:
            with _connections(url) as connections:
                # Following a redirect would hand the token to whichever host it names.
                response = connections.request(
                    method,
                    url,
                    json=payload,
                    headers=headers,
                    retries=RETRIES,
                    timeout=_TIMEOUT,
                    redirect=False,
                )
            if response.status >= 300:
                raise self._refusal(url, response)
            return response.json(), response.headers
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise ForgeError(self._hidden(f"No usable answer from {url}: {cause}.")) from None

    def _refusal(self, url: str, response: urllib3.BaseHTTPResponse) -> ForgeError:
        status, advice = response.status, ""
        if (wait := RETRIES.get_retry_after(response)) is not None:
            advice = f" This is a rate limit: run the command again in {wait:.0f} seconds."
        elif status in (401, 403, 404):
            advice = f" Check that {self._token_variable} is valid and may comment there."
        elif status < 400:
            advice = " Redirects are not followed: give the final address."
        said = " ".join(self._hidden(response.data.decode(errors="replace")).split())
        message = self._hidden(f"{url} answered {status}: {said[:300]}.{advice}")
        return ForgeError(message, status, said if wait is None else "")

    def _hidden(self, text: str) -> str:
        return text.replace(self._token, "***")


def _connections(url: str) -> urllib3.PoolManager:
    """urllib3 leaves it to its callers to read `https_proxy` and `no_proxy`."""
    address = urllib3.util.parse_url(url)
    proxy = urllib.request.getproxies().get(address.scheme or "")
    if not proxy or urllib.request.proxy_bypass(address.netloc or ""):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
    return urllib3.ProxyManager(proxy, proxy_headers=headers)
