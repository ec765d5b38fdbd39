"""XML documents found among other text, as elements that keep their lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.sax import SAXException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from defusedxml.expatreader import create_parser

from railwright.base.limits import DEEPEST_XML
from railwright.readers.format import Source

_PROLOGUE = re.compile(r"\s*(?:<\?xml[^>]*>|<!DOCTYPE[^>\[]*>)\s*")
_LONGEST_PROLOGUE = 200  # lines


@dataclass
class Element:
    """An XML element, with its line. `closed` is false if the text ends before its end tag."""

    line: int
    tag: str
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    closed: bool = False

    @property
    def text(self) -> str:
        return " ".join("".join(self.pieces).split())

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]


class _Builder(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.line = 0
        self.root: Element | None = None
        self.open: list[Element] = []

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        if len(self.open) >= DEEPEST_XML:
            raise SAXException(f"nested more than {DEEPEST_XML} deep")
        element = Element(self.line, name, dict(attrs.items()))
        if self.open:
            self.open[-1].children.append(element)
        else:
            self.root = element
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop().closed = True

    def characters(self, content: str) -> None:
        if self.open and not self.open[-1].children:
            self.open[-1].pieces.append(content)


def documents(
    source: Source, tag: str, lines: set[int], warnings: list[tuple[int, str]]
) -> Iterator[Element]:
    """Yield each document whose root is `tag`, up to any damage, and add the lines read to `lines`.

    The parser is given the root alone, so no DTD or entity declaration ever reaches it.
    """
    opening = re.compile(rf"<{tag}[\s>]")
    starts = [(i, found.start()) for i, line in enumerate(source.lines) if (found := opening.search(line))]
    ends = [*(i for i, _ in starts[1:]), len(source.lines)]
    for (first, column), end in zip(starts, ends, strict=False):
        builder, parser = _Builder(), create_parser()
        parser.setContentHandler(builder)
        fault, read = "cut short", []
        in_comment = False
        for i in range(first, end):
            line = source.lines[i][column if i == first else 0 :]
            # Another tool's output after a cut would pass for an element's text.
            if not in_comment and (re.search("[<>]|=[\"']", line) or line.strip() == "None"):
                read.append(source.numbers[i])
            in_comment = line.rfind("<!--") > line.rfind("-->") or (in_comment and "-->" not in line)
            builder.line = source.numbers[i]
            try:
                parser.feed(line + "\n")
            except (SAXException, ValueError) as error:
                fault = f"damaged ({error.getMessage() if isinstance(error, SAXException) else 'bad text'})"
                break
            if builder.root and builder.root.closed:
                read = list(source.numbers[first : i + 1])
                break
        if builder.root:
            if not builder.root.closed:
                warnings.append((max(read), f"The XML is {fault}; what follows is unknown."))
            lines.update(read, _prologue(source, first))
            yield builder.root


def _prologue(source: Source, root: int) -> list[int]:
    """The declarations and comments just before the root."""
    lines: list[int] = []
    comment: list[int] = []
    for i in reversed(range(max(0, root - _LONGEST_PROLOGUE), root)):
        line = source.lines[i].strip()
        if comment or line.endswith("-->"):
            comment.append(source.numbers[i])
            if line.startswith("<!--"):
                lines, comment = lines + comment, []
        elif _PROLOGUE.fullmatch(line):
            lines.append(source.numbers[i])
        elif line:
            break
    return lines
