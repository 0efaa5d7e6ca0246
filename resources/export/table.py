"""Makes a table model's input of a table's rows. Exports include it after their COLUMNS."""

import csv
import math
import re
import unicodedata
from datetime import datetime, timezone
from numbers import Real
from pathlib import Path
from typing import Any


def is_gap(cell: str) -> bool:
    words = (
        r"na n/a #n/a <na> nan -nan nat null nil none missing unknown \n ? . - -- #div/0! #value!"
    )
    return cell.lower() in {"", "\u2013", "\u2014", *words.split()}


def category_key(cell: str) -> str:
    """The same for 2 and 2.0, and for any case, spacing or Unicode form."""
    if re.fullmatch(r"[-+]?\d{1,15}(\.\d*|,(?!\d{3}$)\d*)?", cell):
        return repr(float(cell.replace(",", ".")) + 0.0)
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def category_places(names: list[str]) -> dict[str, int]:
    places = {category_key(name): place for place, name in enumerate(names)}
    truths = {"true", "1.0", "wahr", "vrai", "verdadero", "vero", "waar"}
    lies = {"false", "0.0", "falsch", "faux", "falso", "onwaar"}
    if set(places) <= truths | lies:
        for key, place in list(places.items()):
            places = dict.fromkeys(truths if key in truths else lies, place) | places
    return places | {name: place for place, name in enumerate(names)}


def read_number(cell: str, column: dict[str, Any]) -> float:
    unit = column.get("unit", "")
    is_share = "%" in cell
    text = re.sub(re.escape(unit) + "s?" if unit else "%", "", cell, count=1, flags=re.IGNORECASE)
    text = re.sub(r"[\s'\u2019]", "", text).replace("\u2212", "-")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    mark, grouping = ",." if column.get("decimal") == "comma" else ".,"
    text = re.sub(re.escape(grouping) + r"(?=(\d\d,)*\d{3}(\D|$))", "", text)
    if grouping in text:
        raise ValueError(f"its decimal mark is not {mark!r}")
    return float(text.replace(mark, ".")) / (100 if is_share else 1)


def check_spelling(cells: list[Any], column: dict[str, Any]) -> None:
    """Raises where the cells may mean something else than they did in training."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    name = column["name"]
    if column.get("decimal") == "comma" and "." in "".join(texts) and "," not in "".join(texts):
        raise ValueError(
            f"column {name!r} had decimal commas in training; give its cells as floats"
        )
    if column.get("unit") == "%":
        bare = (str(cell) for cell in cells if "%" not in str(cell) and not is_gap(str(cell)))
        if any(abs(float(cell.replace(",", "."))) > 1 for cell in bare):
            raise ValueError(f"column {name!r} needs percent signs, or shares from 0 to 1")
    has_nan = any(isinstance(cell, float) and math.isnan(cell) for cell in cells)
    if has_nan and any(map(is_gap, column.get("categories", []))):
        raise ValueError(
            f"column {name!r} has a category that pandas reads as NaN; give keep_default_na=False"
        )


def read_time(cell: str, column: dict[str, Any]) -> float:
    """In days since 1970."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|^[a-z]+day,?", "", cell, flags=re.IGNORECASE)
    text = " ".join(re.sub(r"(?<=\d)T|,", " ", text).split())
    usual = "%m/%d/" if column.get("dates") == "month_first" else "%d/%m/"
    days = [
        usual,
        usual.replace("/", "-"),
        "%d.%m.",
        "%d-%b-",
        "%d %b ",
        "%d %B ",
        "%b %d ",
        "%B %d ",
    ]
    dates = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        *(day + year for day in days for year in ("%y", "%Y")),
    ]
    dates += ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y"]
    clocks = ["", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
    if re.match(r"\d\d?:", text):
        text = f"1970-01-01 {text}"
    for form in (date + clock + zone for zone in ("", "%z") for clock in clocks for date in dates):
        try:
            time = datetime.strptime(text, form)
        except ValueError:
            continue
        return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp() / 86400  # noqa: UP017
    raise ValueError("it is no date in a known form")


def encode_column(cells: list[Any], column: dict[str, Any]) -> list[list[float]]:
    check_spelling(cells, column)
    names = column.get("categories", [])
    places = category_places(names)

    def encoded(cell: Any) -> list[float]:
        text = str(cell).strip()
        if names:
            found = places.get(text, places.get(category_key(text)))
            return [float(place == found) for place in range(len(names))]
        if is_gap(text):
            return [column["fill"]]
        try:
            if column["type"] == "time":
                return [read_time(text, column)]
            return [float(cell) if isinstance(cell, Real) else read_number(text, column)]
        except ValueError as error:
            raise ValueError(f"{text!r} in column {column['name']!r}: {error}") from None

    known = {text: encoded(text) for text in {cell for cell in cells if isinstance(cell, str)}}
    return [known[cell] if isinstance(cell, str) else encoded(cell) for cell in cells]


def read_csv(file: Path, names: list[str]) -> dict[str, list[str]]:
    """A UTF-8 file's columns, from the first line that has all these names."""
    lines = file.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    has_header = not all(re.fullmatch(r"column \d+", name) for name in names)
    for delimiter in ",;\t| ":
        rows = [*filter(any, csv.reader(lines, delimiter=delimiter, skipinitialspace=True))]
        for line, row in enumerate(rows):
            header = [
                (has_header and cell.strip()) or f"column {place}"
                for place, cell in enumerate(row, 1)
            ]
            if set(names) <= set(header):
                body = rows[line + has_header :]
                if any(len(row) != len(header) for row in body):
                    raise ValueError(f"{file}: a row has more or fewer cells than the header")
                places = {name: place for place, name in enumerate(header)}
                return {name: [row[places[name]] for row in body] for name in names}
    raise ValueError(f"{file}: no line names the columns {names}")


def encode_rows(table: Any, columns: list[dict[str, Any]]) -> list[list[float]]:
    """`table` is a CSV file's path, or maps the columns' names to their cells."""
    if isinstance(table, str | Path):
        table = read_csv(Path(table), [column["name"] for column in columns])
    parts = [encode_column(list(table[column["name"]]), column) for column in columns]
    return [[value for part in row for value in part] for row in zip(*parts, strict=True)]
