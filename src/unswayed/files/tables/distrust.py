"""Reading a training table in which an attacker may have inserted or deleted lines.

Claim. Let two files differ by k lines below the header, with k at most the first's `max_radius`.
Then the second is refused, or it has the same columns and kinds, and all but k rows in common.

Proof. It is enough that the lines in both files are read alike. The reader still guesses, but it
stops unless the guess is the only one that so near a file could be read with:

- The header, and with it the separator and the width, follows from the lines down to it.
- Where there is none, a first line could pass for the start of another format. So that format must
  also suit most lines: `require_packed`, and `libsvm.confirm_format`.
- A row begins and ends where it would alone: `require_own_lines`, and `delimited._split`.
- Whatever else all rows share is decided by a count that one line moves by at most 1, in
  `Distrust.prefers`.
- A line is skipped only for what it holds itself. Any other fault stops the reader, whatever
  `--skip-bad-lines` says.
- The rows kept must outnumber the lines left out. So if the first file keeps n rows and leaves out
  m lines, a reading that keeps none of those rows takes more than n - m edits.
"""

import codecs
import math
import re
from dataclasses import dataclass

from unswayed.files.tables.text import AS_NUL
from unswayed.runtime.errors import InputError

_SHIFTING = ("iso2022", "hz")  # here an escape on one line changes the meaning of the next ones


@dataclass
class Distrust:
    """The edits that one reading must withstand, and the most that it turns out to withstand.

    `max_radius` is lowered as the table is read, and `cause` says by what, unless by its length.
    """

    budget: int
    max_radius: float = math.inf
    cause: str = ""
    left_out: int = 0

    def cap(self, radius: float, cause: str) -> None:
        if radius < self.max_radius:
            self.max_radius, self.cause = radius, cause

    def prefers(self, lead: int, question: str, remedy: str) -> bool:
        """Whether a count of rows favours the usual answer, which also wins with no evidence.

        The other answer needs a lead below -budget, and between the two the reader stops. So from
        a lead of L >= 0 it is L + budget + 1 edits away, and the usual answer is -L from L < 0.
        """
        if -self.budget <= lead < 0:
            raise InputError(
                f"{question} rests on {-lead:,} of its rows, no more than --poison allows an "
                f"attacker to add. {remedy}."
            )
        self.cap(lead + self.budget if lead >= 0 else -lead - 1, question)
        return lead >= 0

    def require_most_kept(self, kept: int) -> None:
        if kept <= self.left_out:
            raise InputError(
                f"{self.left_out:,} of its lines are left out and only {kept:,} kept, so the ones "
                "kept could be an attacker's. Delete the others."
            )
        self.cap(kept - max(self.left_out, 1), "")


def require_packed(data: bytes, encoding: str) -> None:
    """Refuse what starts as a gzip, a workbook or the like, but could be text with lines added.

    All the lines of a text are text, so it takes as many edits as it has rows to be accepted.
    """
    readings = (data.split(end) for end in (b"\n", b"\r"))
    countable = re.fullmatch(r"(?i)utf[-_]?8(?:[-_]sig)?", encoding)  # other codecs pass noise
    if not countable or any(2 * sum(map(_is_text, lines)) > len(lines) for lines in readings):
        raise InputError(
            "it starts as a packed or binary file does, but could be a text with a line put in "
            "front. With --poison, unpack it, or end its name as such files end: .gz, .zip, "
            ".parquet, .xlsx, .xls or .ods."
        )


def _is_text(line: bytes) -> bool:
    return b"\0" not in line and line.decode(errors="ignore").encode() == line


def require_own_lines(data: bytes, encoding: str) -> None:
    """Refuse a text in which one line could pass for several, or several for one."""
    text = data.decode(encoding, AS_NUL)
    if "\r" in text:
        by_feed = re.match(r"[^\r\n]*+\r*+\n", text)
        if stray := re.search(r"\r[^\r\n]" if by_feed else r"\n", text):
            line = 1 + text.count("\n" if by_feed else "\r", 0, stray.start())
            raise InputError(
                f"line {line} holds a line end of another kind than the header's, so it could "
                "hide any number of rows. With --poison, all lines must end alike."
            )
    name = codecs.lookup(encoding).name
    if name != "utf-8":
        ends = [(end * 2).encode(name)[len(end.encode(name)) :] for end in "\r\n"]
        if name.startswith("utf-16") and data.startswith(codecs.BOM_UTF16_BE):
            ends = [end.encode("utf-16-be") for end in "\r\n"]
        if name.startswith(_SHIFTING) or [*map(data.count, ends)] != [*map(text.count, "\r\n")]:
            raise InputError(
                f"as {encoding} text, one line could change where others end. With --poison, "
                "save it as UTF-8."
            )
