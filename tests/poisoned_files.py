"""Small tables as people save them, and Hypothesis strategies that edit their lines."""

from random import Random
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st


class Saved(NamedTuple):
    head: list[bytes]  # out of the attacker's reach
    body: list[bytes]
    separator: str
    end: bytes
    options: dict  # arguments of Layout
    target: str = "label"

    def data(self, body=None):
        return b"".join(line + self.end for line in [*self.head, *(body or self.body)])


def columns(n=48, seed=0):
    random = np.random.default_rng(seed)
    fraud = np.arange(n) % 2
    amount = 20 + 5 * fraud + random.normal(size=n)
    return {
        "amount": [f"{value:.2f}" for value in amount],
        "city": np.where(fraud, "Zürich", random.choice(["Bern", "Basel"], n)).tolist(),
        "label": np.where(fraud, "fraud", "ok").tolist(),
        "thousandths": [f"{value:.3f}" for value in amount],
        "whole": [str(int(value)) for value in amount],
        "money": [f"${int(value)}" for value in amount],
        "flag": np.where(fraud, "true", "false").tolist(),
        "digit": np.where(fraud, "10", "9").tolist(),
        "empty": [""] * n,
        "rare number": ["", "7"] + [""] * (n - 2),
        "some words": [f"w{row % 3}" if row % 8 < 1 else "" for row in range(n)],
        "term": [f"{row % 12} kg" for row in range(n)],
        "prose": ['"two\nlines"' if row % 9 == 0 else '"a, b"' for row in range(n)],
    }


def save(names="amount,city,label", separator=",", end="\n", title=(), suffix="", **options):
    """The last name is the target's. `comma` writes decimal commas."""
    names, comma, target = names.split(","), options.pop("comma", 0), options.pop("target", "label")
    cells = zip(*map(columns().get, names), strict=True)
    body = [separator.join(row).replace(".", ".,"[comma]) + suffix for row in cells]
    head = [] if options.get("no_header") else [separator.join([*names[:-1], "label"]) + suffix]
    prefix, encoding = options.pop("prefix", ""), options.get("encoding", "utf-8")
    head, body = ([prefix + line for line in part] for part in (head, body))
    head, body = ([line.encode(encoding) for line in part] for part in ([*title, *head], body))
    return Saved(head, body, separator, end.encode(encoding), options, target)


WAYS = {
    "plain": save(),
    "thousandths": save("thousandths,whole,label"),
    "whole": save("whole,money,digit"),
    "flags": save("whole,amount,flag"),
    "empty column": save("empty,amount,label"),
    "sparse columns": save("rare number,some words,amount,label"),
    "units": save("term,amount,label"),
    "words only": save("city,term,label"),
    "line breaks": save("amount,prose,label"),
    "european": save("amount,thousandths,city,label", ";", "\r\n", comma=1),
    "tabs": save(separator="\t", encoding="cp1252"),
    "wide characters": save(separator="\t", encoding="utf-16-le"),
    "spaces": save(separator=" "),
    "old mac": save(end="\r"),
    "title": save(title=["Payments", ""]),
    "trailing": save(suffix=",", target="last"),
    "margin": save(prefix=","),
    "no header": save(no_header=True, target="last"),
    "no header, trailing": save(no_header=True, suffix=",", target="3"),
}

LABELS = ["ok", "fraud", "9", "10", "Fraud", "a", "other", "2", "007", "true", "1.5", ""]
NUMBERS = ["1", "21.5", "1000", "20,5", '"20,5"', "1.234", '"1,234"', "€5", "$5", "99 kg", "1e999"]
CELLS = [
    *["", "?", "NA", " ", "hello", "Bern", "inf", "-nan", "9007199254740993", "#REF!", "Total"],
    *["label", "''=1", '"', '""', '5"', '"a""', "\ufeff1", "\0", "1:2", "#", "a;b|c", "\t"],
]
RAW = [b"\xe9", b"\r", b"\n", b"\xff\xfe", b"\x00", b"\x1a", b"\x85", b"1 1:2", b"@relation r"]


def _lines(saved, random):
    """One line, or a pair that opens and closes a quote."""
    encoding = saved.options.get("encoding", "utf-8")
    row = random.choice([*saved.body[1:9], *saved.head[-1:]])
    cells = row.decode(encoding).split(saved.separator)
    label, place = len(cells) - 1 - (not cells[-1]), random.randrange(len(cells))
    separator = random.choice([saved.separator] * 30 + list(",;\t| "))

    def line(changes):
        changed = (changes.get(n, cell) for n, cell in enumerate(cells))
        return separator.join(changed).encode(encoding, "replace")

    raw = random.choice([*RAW, random.randbytes(2)])
    lines = random.choice(
        [
            [line({label: random.choice(LABELS)})],
            [line({label: random.choice(LABELS), place: random.choice(CELLS + NUMBERS)})],
            [line({place: random.choice(NUMBERS)})],
            [line({place: random.choice(CELLS)})],
            [line({place: cells[place] + separator + random.choice(CELLS)})],
            [line({place: '"Bern'}), line({place: 'Bern"'})],
            [random.choice([raw, raw + row, row + raw, raw.join([row] * 40)])],
        ]
    )
    return [line.replace(saved.end.lstrip(b"\r") or saved.end, b"") for line in lines]


@st.composite
def edited(draw, saved, most):
    """The body after at most `most` insertions and deletions, and their number."""
    # Hypothesis seeds the choices. Drawn one by one, most of them would be the first on each list.
    random, body, spent = Random(draw(st.integers(0, 2**32))), list(saved.body), 0
    while spent < most and (spent == 0 or random.random() < 0.3):
        first, *closing = _lines(saved, random)
        count = random.choice([1, 1, most - spent])
        place = random.choice([0, len(body), random.randint(0, len(body))])
        if random.random() < 0.1:
            del body[place : place + count]
        elif closing and spent + 2 <= most:
            body, count = [*body[:place], first, *body[place:], *closing], 2
        else:
            body[place:place] = [first] * count
        spent += count
    return body, spent
