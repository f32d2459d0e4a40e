"""The common part of the readers of files that are one JSON document."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar

from trainwatch.parsers.batch import Batch
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.structured.documents import TOO_DEEP, syntax_error

#: The most values, as records times columns, that are taken from one document.
MAX_VALUES = 20_000_000
TOO_MANY_VALUES = f"values beyond {MAX_VALUES:,}"
_LARGEST_BYTES = 256 << 20
#: A closing bracket is looked for in this many bytes at the end, as white space may follow it.
_END_BYTES = 64


class DocumentReader(ABC):
    """Collects bytes until they are a whole JSON document, and then reads it once.

    All its numbers are loaded as floats.
    """

    #: The messages for a document that is too large, and for one that is nested too deeply.
    too_large: ClassVar[str]
    too_deep: ClassVar[str] = TOO_DEEP
    #: The message for text after the document. If it is None, such text is ignored.
    trailing_text: ClassVar[str | None] = None

    def __init__(self) -> None:
        self._data = bytearray()
        self._is_read = False
        self._skipped: Counter[str] = Counter()

    @property
    def skipped(self) -> Mapping[str, int]:
        return self._skipped

    def feed(self, data: bytes) -> Batch:
        if self._is_read:
            if self.trailing_text and data.strip():
                raise FormatError(self.trailing_text)
            return Batch()
        self._data += data
        if len(self._data) > _LARGEST_BYTES:
            raise FormatError(self.too_large)
        if not self._data[-_END_BYTES:].rstrip().endswith((b"}", b"]")):
            return Batch()
        try:
            return self._load()
        except json.JSONDecodeError:
            return Batch()  # The rest may still come.

    def preview(self) -> Batch:
        return Batch()

    def finish(self) -> Batch:
        try:
            return Batch() if self._is_read else self._load()
        except json.JSONDecodeError as error:
            raise syntax_error(error) from None

    def _load(self) -> Batch:
        try:
            document = json.loads(self._data.decode("utf-8-sig", "replace"), parse_int=float)
        except RecursionError:
            raise FormatError(self.too_deep) from None
        data, self._data, self._is_read = bytes(self._data), bytearray(), True
        return self._read(document, data)

    @abstractmethod
    def _read(self, document: Any, data: bytes) -> Batch:
        """The document's observations. Its bytes, `data`, tell where each record stands."""
