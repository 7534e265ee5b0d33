"""Reads the sizes that were observed in production: CSV or JSON lines, each row with an optional count."""

from __future__ import annotations

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from shapediag_proto.errors import Error

_COUNTS = ("count", "counts", "requests", "frequency", "weight")
# 1.000 may be a thousand, and 1.7e+01 is how NumPy saves 17.
_NUMBER = re.compile(r"\+?[0-9]{1,15}(?:\.00?|(?:\.[0-9]{1,30})?[eE]\+?0?[0-9])?")
_NO_DATA = re.compile(r"^(?:#[ \t].*|sep=.)$", re.MULTILINE)
_MOST_TITLE_LINES = 10
_Rows = Iterator[tuple[int, Any, Any]]


def read_traffic(content: bytes, name: str, columns: Sequence[str] = ()) -> tuple[str, Counter[int]]:
    """The column that was read, and how many requests had each size. `columns` are those to look for."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeError:
        raise Error(f"{name} is not UTF-8 text") from None
    lines = _without_title(_NO_DATA.sub("", text).split("\n"))
    first = next((each.strip() for each in lines if each.strip()), "")
    try:
        column, rows = _json(lines, columns) if first.startswith(("{", "[")) else _csv(lines, first, columns)
        counts, known = Counter[int](), dict[object, int]()
        for line, size, count in rows:
            counts[_whole(line, "size", size, known)] += _whole(line, "count", count, known)
    except (Error, csv.Error) as error:
        raise Error(f"{name}: {error}") from None
    if not (counts := +counts):
        raise Error(f"{name} has no requests")
    return column, counts


def _without_title(lines: list[str]) -> list[str]:
    """A title is words in one cell, above a line of several headings."""
    for at, line in enumerate(lines[:_MOST_TITLE_LINES]):
        cells = [each.strip('" ') for each in re.split("[,;\t]", line) if each.strip('" ')]
        if not all(each[0].isalpha() for each in cells):
            break
        if len(cells) > 1:
            return [""] * at + lines[at:]
    return lines


def _whole(line: int, what: str, cell: Any, known: dict[object, int]) -> int:
    if (text := str(cell)) not in known:
        if not _NUMBER.fullmatch(text.strip()) or (number := Decimal(text)) % 1:
            problem = f"line {line}: the {what} {text[:40]!r} is not a whole number of 0 or more"
            is_heading = not known and line > 1 and text[:1].isalpha()
            raise Error(problem + "; a CSV file may have only one line of headings" * is_heading)
        known[text] = int(number)
    return known[text]


def _choose(first: Mapping[str, object], wanted: Sequence[str]) -> tuple[str, str | None]:
    """The column of the sizes, and that of the counts, told from the first row."""
    names = list(first)
    by_key = {each.strip().lower(): each for each in names if each.strip()}
    count = next((by_key.pop(each) for each in _COUNTS if each in by_key and each not in wanted), None)
    sizes = (
        [by_key[each.lower()] for each in wanted if each.lower() in by_key] if wanted else [*by_key.values()]
    )
    if not wanted:
        sizes = [each for each in sizes if _NUMBER.fullmatch(str(first[each]).strip())] or sizes
    if len(sizes) != 1:
        has = ", ".join(each.strip()[:40] for each in names[:12] if each.strip())
        problem = "name the one with the sizes in --column" if sizes or not wanted else f"none is {wanted[0]}"
        raise Error(f"its columns are {has}; {problem}")
    return sizes[0], count


def _csv(lines: list[str], first: str, wanted: Sequence[str]) -> tuple[str, _Rows]:
    reader = csv.reader(lines, delimiter=max(",;\t", key=first.count), skipinitialspace=True)
    rows: Iterator[tuple[int, list[str]]] = (
        (reader.line_num, row) for row in reader if any(map(str.strip, row))
    )
    line, header = next(rows, (0, ["0"]))
    column, size, count = "", 0, 1 if len(header) == 2 else None
    if not any(map(str.isalpha, header[0].strip()[:1])) and header[0].strip():
        if len(header) > 2:
            raise Error(f"line {line} has {len(header)} values; without a header a row is SIZE or SIZE,COUNT")
        rows = itertools.chain([(line, header)] if line else [], rows)
    else:
        leading = list(itertools.islice(rows, 1))
        rows, cells_of_first = itertools.chain(leading, rows), leading[0][1] if leading else []
        column, counted = _choose(
            dict.fromkeys(header, "") | dict(zip(header, cells_of_first, strict=False)), wanted
        )
        size, count = header.index(column), None if counted is None else header.index(counted)

    def cells() -> _Rows:
        for line, row in rows:
            if len(row) <= max(size, count or 0) or any(map(str.strip, row[len(header) :])):
                raise Error(f"line {line} has {len(row)} values, and the first has {len(header)}")
            yield line, row[size], 1 if count is None else row[count].strip() or 1

    return column.strip(), cells()


def _json(lines: list[str], wanted: Sequence[str]) -> tuple[str, _Rows]:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(lines, 1):
            try:
                found = json.loads(text) if text.strip() else {}
            except (ValueError, RecursionError):
                found = None
            if not isinstance(found, dict):
                raise Error(f'line {line} is not a JSON object such as {{"length": 17, "count": 3}}')
            if text.strip():
                yield line, found

    column, count = _choose(next(objects())[1], wanted)
    counts = [count] if count else [each for each in _COUNTS[:1] if each != column]

    def cells() -> _Rows:
        for line, row in objects():
            if column not in row:
                raise Error(f"line {line} has no {column[:40]}")
            yield line, row[column], row.get(counts[0], 1) if counts else 1

    return column.strip(), cells()
