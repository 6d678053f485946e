"""Fetch a script over https, from the allowed hosts only."""

from __future__ import annotations

import http.client
import re
import time
import urllib.error
import urllib.request
from collections.abc import Collection
from email.message import Message
from typing import IO
from urllib.parse import urlsplit

from mrverify.errors import MrverifyError
from mrverify.gate.scripts import BadClaim

MOST_BYTES = 2**20
_GIST_PAGE = re.compile(
    r"https://gist\.github\.com/(?P<gist>(?:[\w-]+/)??[0-9a-f]{20,32})(?:\.git)?(?P<revision>/[0-9a-f]{40})?/?(?:[?#].*)?",
    re.I,
)


def raw_url(url: str) -> str:
    """A gist's page stands for its file. Any other URL stands for itself."""
    page = _GIST_PAGE.fullmatch(url)
    return f"https://gist.github.com/{page['gist']}/raw{page['revision'] or ''}" if page else url


def download(url: str, hosts: Collection[str], seconds: float) -> bytes:
    url = raw_url(url)
    _require_allowed(url, hosts)
    deadline = time.monotonic() + seconds
    data = b""
    try:
        with urllib.request.build_opener(_Redirects(hosts)).open(url, timeout=seconds) as response:
            while chunk := response.read1(2**16):
                data += chunk
                if len(data) > MOST_BYTES:
                    raise BadClaim(f"{url} is over {MOST_BYTES >> 20} MiB; commit the script and name its path")
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
            if response.length:
                raise http.client.IncompleteRead(data, response.length)
    except urllib.error.HTTPError as error:
        error.close()
        kind = BadClaim if error.code in (404, 410) else MrverifyError
        raise kind(f"{url} answered {error.code}; check the link, or commit the script and name its path") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise MrverifyError(f"could not download {url} ({cause}); try again, or commit the script") from None
    return data


def _require_allowed(url: str, hosts: Collection[str]) -> None:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise BadClaim(f"{url} is not a URL ({error}); mend the link") from None
    if parts.scheme != "https":
        raise BadClaim(f"scripts are downloaded only over https, which {url} is not; mend the link")
    # The whole authority must match, so neither a port nor a user name can lead elsewhere.
    if parts.netloc.lower().removesuffix(":443") not in {host.lower() for host in hosts}:
        allowed = ", ".join(hosts) or "none"
        raise BadClaim(
            f"{parts.netloc} is not among the base's `script-hosts` ({allowed}); commit the script and name its path"
        )


class _Redirects(urllib.request.HTTPRedirectHandler):
    def __init__(self, hosts: Collection[str]) -> None:
        self.hosts = hosts

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: Message, newurl: str
    ) -> urllib.request.Request:
        fp.close()  # urllib would read this body to its end, however long
        _require_allowed(newurl, self.hosts)
        return urllib.request.Request(newurl)
