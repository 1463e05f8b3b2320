"""GET /v1/records: a role's history a page at a time, for a reader that must see each record once."""

from collections.abc import Iterable
from typing import NamedTuple

from aiohttp import web

from kuntur.classad import Ad, ad_to_wire
from kuntur.model.errors import Refused
from kuntur.model.secrets import without_secrets
from kuntur.net.serving import answer

ROUTE = "/v1/records"
PAGE_RECORDS_MAX = 500
PAGE_BYTES = 4 << 20
"""A page ends with the record that reaches this."""
CURSOR_PARTS = 4


class Asked(NamedTuple):
    cursor: tuple[int, ...]
    """Where the last record that the reader has was, a proof that it is the same one, and last, its time."""
    limit: int

    @classmethod
    def read(cls, request: web.Request) -> "Asked":
        after = request.query.get("after", "")
        words = [request.query.get("limit", str(PAGE_RECORDS_MAX)), *(after.split(".") if after else ())]
        is_numeric = all(word.isascii() and word.isdigit() and len(word) < 19 for word in words)
        if not is_numeric or len(words) not in (1, 1 + CURSOR_PARTS):
            raise Refused("limit must be a number, and after the cursor of an earlier page")
        return cls(tuple(map(int, words[1:])), min(max(int(words[0]), 1), PAGE_RECORDS_MAX))


def page(ads: Iterable[Ad], cursor: tuple[int, ...], has_gap: bool) -> web.Response:
    """A gap means that the cursor's record is gone, and perhaps some after it. An empty page is the end."""
    shown = [ad_to_wire(without_secrets(ad)) for ad in ads]
    return answer({"ads": shown, "cursor": ".".join(map(str, cursor)), "gap": has_gap and bool(shown)})
