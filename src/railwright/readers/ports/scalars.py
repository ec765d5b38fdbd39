"""Single values as the port tools print them. Each function gives None for what it cannot read."""

import ipaddress
import math
import re

_INTEGER = re.compile(r"[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}")
_NUMBER = re.compile(r"[-+]?[0-9]{1,20}(?:\.[0-9]{1,20})?(?:[eE][-+]?[0-9]{1,3})?")
_GUID = re.compile(r"0x[0-9a-fA-F]{1,16}|(?:[0-9a-fA-F]{4}:){3}[0-9a-fA-F]{4}")
_FIRST_MULTICAST_LID = 0xC000


def absent(text: str) -> bool:
    """Whether the tool says that it has no value."""
    return text in ("", "NA") or (text.startswith("N/A") and "," not in text)


def integer(text: str) -> int | None:
    """A decimal or hexadecimal integer."""
    return int(text, 10 if text.isdecimal() else 16) if _INTEGER.fullmatch(text) else None


def number(text: str) -> float | None:
    """A finite number."""
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def guid(text: str) -> int | None:
    """A GUID, written with 0x or with colons."""
    return int(text.replace(":", ""), 16) if _GUID.fullmatch(text) else None


def gid(text: str) -> int | None:
    """A GID, written as an IPv6 address."""
    try:
        return int(ipaddress.IPv6Address(text))
    except ValueError:
        return None


def unicast(lid: int | None) -> int | None:
    """The LID, if it is a unicast one."""
    return lid if lid and lid < _FIRST_MULTICAST_LID else None


def roce_version(text: str) -> int | None:
    """The version in a GID type such as `RoCE v2`."""
    return {"v1": 1, "v2": 2}.get(text[-2:].lower())
