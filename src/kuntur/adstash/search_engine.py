"""Indexing documents in OpenSearch."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kuntur.adstash.documents import ADDED, IDENTIFYING, Document
from kuntur.adstash.settings import Engine
from kuntur.model.errors import KunturError

MENDINGS_MAX = 8
_DATE = {"type": "date", "format": "epoch_second"}
_KEYWORD = {"type": "keyword", "ignore_above": 1024}


def _named(pattern: str, mapping: dict[str, Any]) -> dict[str, Any]:
    return {"match_pattern": "regex", "match": pattern, "mapping": mapping}


# The first that fits a new field gives its type for ever. Any number may later come with a fraction.
_TEMPLATES = {
    "texts": _named(".*_(EXPR|STRING)", _KEYWORD),
    "dates": _named(".*Date|RecordTime|EnteredCurrentStatus|ShadowBday", _DATE),
    "amounts": _named(
        "(Request|Num)[A-Z][a-z][A-Za-z]*(?<!ByReason)|.*(Usage|Provisioned|Cpu|ClockTime)|Exit(Code|Signal)",
        {"type": "double"},
    ),
    "integers": {"match_mapping_type": "long", "mapping": {"type": "double"}},
    "reals": {"match_mapping_type": "double", "mapping": {"type": "double"}},
    "strings": {"match_mapping_type": "string", "mapping": _KEYWORD},
}
_INDEX = {
    "settings": {"mapping.total_fields.limit": 5000},
    "mappings": {
        "date_detection": False,
        "dynamic_templates": [{name: template} for name, template in _TEMPLATES.items()],
        "properties": {"ClassAd_STRING": _KEYWORD},  # there must be room for it when there is none for others
    },
}


class SearchEngine:
    def __init__(self, engine: Engine) -> None:
        try:
            import opensearchpy
        except ImportError:
            raise KunturError(
                "Exporting to a search engine needs: pip install 'kuntur[opensearch]'"
            ) from None
        logging.getLogger("opensearch").disabled = True  # it logs each request, and errors that we report
        self._engine, self._library = engine, opensearchpy
        with self._reporting():
            self._client = opensearchpy.OpenSearch(
                [engine.host],
                url_prefix=engine.url_prefix,
                use_ssl=engine.uses_tls,
                ca_certs=engine.authorities or None,
                http_auth=engine.login,
                timeout=engine.timeout_s,
            )
            if not self._client.indices.exists(index=engine.index):
                self._client.indices.create(index=engine.index, body=_INDEX)

    def put(self, documents: list[Document]) -> None:
        """Returns once all are stored. Users choose attributes' names and types, so some need mending."""
        for mendings in range(MENDINGS_MAX + 2):
            lines = (
                line
                for each in documents
                for line in ({"index": {"_id": each["_id"]}}, {k: v for k, v in each.items() if k != "_id"})
            )
            with self._reporting():
                items = self._client.bulk(index=self._engine.index, body=list(lines))["items"]
            failed = [
                (each, item["index"])
                for each, item in zip(documents, items, strict=True)
                if "error" in item["index"]
            ]
            if not failed:
                return
            if any(result["status"] != 400 for _, result in failed):
                break
            documents = [
                _mended(each, json.dumps(result["error"]) if mendings < MENDINGS_MAX else "")
                for each, result in failed
            ]
        document, result = max(failed, key=lambda pair: pair[1]["status"])
        raise KunturError(f"{self._engine.host} refused {document['_id']}: {result['error'].get('reason')}")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (self._library.OpenSearchException, ValueError) as error:
            cause = error.error if isinstance(error, self._library.ConnectionError) else error
            raise KunturError(
                f"The search engine at {self._engine.host} cannot be used: {cause!s:.300}"
            ) from None


def _mended(document: Document, complaint: str) -> Document:
    """The field that the index objects to becomes text. If it names none, all but a few become one text."""
    names = (name.partition(".")[0] for name in re.findall(r"\[([^][]+)\]", complaint))
    if name := next((each for each in names if each in document and each not in ADDED), None):
        rest = {key: value for key, value in document.items() if key != name}
        return rest | {f"{name}_STRING": _as_text(document[name])}
    kept = {name: document[name] for name in (*IDENTIFYING[:4], *ADDED) if name in document}
    return kept | {"ClassAd_STRING": document.get("ClassAd_STRING") or _as_text(document)}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
