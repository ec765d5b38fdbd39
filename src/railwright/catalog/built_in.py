"""The built-in catalogue's files.

Parsing their YAML takes longer than designing a small fabric, so the package also holds them parsed, in
`parsed.json`. `make catalog` writes that file, and no run does. A section is taken from it only if the
checksum of its YAML and its values is right, so a stale or damaged file only costs time.
"""

import json
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from railwright.base.document import Document
from railwright.base.files import Text

_DATA = Path(__file__).with_name("data")
_PARSED = _DATA / "parsed.json"


@cache
def section_document(section: str) -> Document:
    """The content of one section's file."""
    text = _text(_DATA / f"{section}.yaml")
    try:
        saved = _saved()[section]
        if saved["checksum"] == _checksum(text, saved["values"]):
            return Document(text.name, saved["values"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return Document.parse(text)


def parsed_sections() -> str:
    """What `parsed.json` should hold: a line for each section."""
    lines = []
    for path in sorted(_DATA.glob("*.yaml")):
        text = _text(path)
        values = Document.parse(text).data
        lines.append(f'"{path.stem}": ' + json.dumps({"checksum": _checksum(text, values), "values": values}))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _text(path: Path) -> Text:
    return Text(path.name, path.read_text("utf-8"))


@cache
def _saved() -> Any:
    return json.loads(_PARSED.read_bytes())


def _checksum(text: Text, values: object) -> int:
    return zlib.crc32((text.content + json.dumps(values)).encode())


if __name__ == "__main__":
    _PARSED.write_text(parsed_sections(), "utf-8")
