"""Between a file's bytes and plain text: encoding, byte-order mark and newlines."""

import codecs
import io
import re
import tokenize
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from tf2migrate.source.errors import SourceError
from tf2migrate.source.lines import line_matcher

_NEWLINE = re.compile(rb"\r\n?|\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only "\\n" ends a line, as in Python code."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


@dataclass(frozen=True)
class DecodedText:
    """A file as text in which every line ends in "\\n", and the way back to its bytes."""

    path: str
    raw: bytes
    encoding: str
    text: str

    def encode(self, new_text: str) -> bytes:
        if new_text == self.text:
            return self.raw
        body = self.raw.removeprefix(codecs.BOM_UTF8)
        try:
            lines = self._encode_lines(body, split_lines(new_text))
        except UnicodeEncodeError as error:
            raise SourceError.at(
                self.path,
                f"The new code holds {error.object[error.start]!r}, which the file's encoding, "
                f"{self.encoding}, cannot store. Save the file as UTF-8.",
            ) from None
        if lines and body and not body.endswith((b"\n", b"\r")):
            lines[-1] = lines[-1].rstrip(b"\r\n")
        encoded = self.raw[: len(self.raw) - len(body)] + b"".join(lines)
        if decode(self.path, encoded).text.rstrip("\n") != new_text.rstrip("\n"):
            raise SourceError.at(
                self.path, f"The new code cannot be stored as {self.encoding}. Save it as UTF-8."
            )
        return encoded

    def _encode_lines(self, body: bytes, new_lines: list[str]) -> list[bytes]:
        endings = Counter(_NEWLINE.findall(body))
        newline = endings.most_common(1)[0][0] if endings else b"\n"
        lines = [line.removesuffix("\n").encode(self.encoding) + newline for line in new_lines]
        if len(endings) <= 1 and self.encoding == "utf-8":
            return lines
        # Mixed newlines, or a codec with two spellings for a character: reuse the old bytes.
        old = body.splitlines(keepends=True)
        if old and not old[-1].endswith((b"\n", b"\r")):
            old[-1] += newline
        matcher = line_matcher(split_lines(self.text), new_lines)
        for old_start, new_start, size in matcher.get_matching_blocks():
            lines[new_start : new_start + size] = old[old_start : old_start + size]
        for index in range(1, len(lines)):
            if lines[index] == b"\n" and lines[index - 1].endswith(b"\r"):
                lines[index] = b"\r"  # Or the two would read as one CRLF.
        return lines


def _encoding_of(raw: bytes) -> str:
    return tokenize.detect_encoding(iter(raw.splitlines(keepends=True)).__next__)[0]


def as_saved(text: str) -> bytes:
    """The bytes of a file that holds `text`, in the encoding that its coding line names."""
    raw = text.encode(errors="surrogatepass")
    with suppress(SyntaxError, LookupError, UnicodeError):  # Reading it will say so.
        return text.encode(_encoding_of(raw).removesuffix("-sig"))
    return raw


def decode(path: str, raw: bytes) -> DecodedText:
    """Read bytes as Python does. Raises SourceError if they are not text."""
    try:
        encoding = _encoding_of(raw)
        text = io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise SourceError.at(
            path,
            f"Python cannot read this file as text: {error}. Save it as UTF-8, or name its "
            "encoding in a `# coding:` line.",
            line=len(_NEWLINE.findall(raw, 0, getattr(error, "start", 0))) + 1,
        ) from None
    text += "" if text[-1:] in ("", "\n") else "\n"
    return DecodedText(path, raw, encoding.removesuffix("-sig"), text)
