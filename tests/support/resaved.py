"""The ways in which people save and paste a tool's output. None may change what is read."""

import dataclasses
import gzip
import random

from railwright.base.errors import RailwrightError
from railwright.base.files import decode_output, unpacked
from railwright.readers.reading import read


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


RESAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: (text + "\ncaf\xe9\n").encode("latin-1", errors="replace"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colour": each_line(lambda line: f"\x1b[32m{line}\x1b[0m"),
    "tabs expanded": lambda text: text.expandtabs().encode(),
    "tabs as one space": lambda text: text.replace("\t", " ").encode(),
    "indented": each_line(lambda line: "    " + line),
    "trailing spaces": each_line(lambda line: line + "  "),
    "prompts": lambda text: f"admin@head:~$ sudo tool\n{text}\nadmin@head:~$ \n".encode(),
    "ticket": lambda text: f"Here it is:\n```\n{text}\n```\nThanks\n".encode(),
    "quoted": each_line(lambda line: "> " + line),
    "pdsh": each_line(lambda line: "gpu001: " + line),
    "srun": each_line(lambda line: " 0: " + line),
    "mpirun": each_line(lambda line: "[1,0]<stdout>:" + line),
    "stacked": each_line(lambda line: "2026-01-05T09:00:00Z  0: [rank0]:" + line),
    "timestamps": each_line(lambda line: "2026-01-05T09:00:00.123Z " + line),
}


def readings(content):
    blocks = iter([content if isinstance(content, bytes) else content.encode()])
    return read(decode_output(b"".join(unpacked(blocks, "input.txt")), "input.txt"))


def without_lines(value):
    """Records as plain data, less their line numbers and the times that a prefix gives."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {
            key: without_lines(item)
            for key, item in value.items()
            if not str(key).endswith(("line", "lines", "logged_at"))
        }
    if isinstance(value, list | tuple):
        return [without_lines(item) for item in value]
    return None if value != value else value  # NaN


def values(content):
    return [(reading.format, without_lines(messages(reading))) for reading in readings(content).found]


def messages(reading):
    """A reading's data. A prefix rightly gives an event its host, rank and time, so those are left out."""
    if reading.format == "kernel-log":
        return {"events": [dataclasses.replace(event, time=None) for event in reading.data.events]}
    if reading.format != "errors":
        return reading.data
    return [
        dataclasses.replace(error, host="", rank=None, time=None, last_time=None)
        for error in reading.data.errors
    ]


def assert_resaving_changes_nothing(text):
    expected = values(text)
    assert expected
    for name, resave in RESAVES.items():
        assert values(resave(text)) == expected, name


def assert_damage_is_read_or_refused(text, trials=60):
    """Anything but a reading or a `RailwrightError` fails the test."""
    chance = random.Random(0)
    for _ in range(trials):
        a, b = sorted(chance.randrange(len(text)) for _ in range(2))
        lines = text.splitlines()
        chance.shuffle(lines)
        junk = chance.choice(
            ["", "9" * 5000, "-", "0x", "N/A", ".", "\n", '"', "[", ":", "\u0663", "1e999", "nan"]
        )
        for damaged in (
            text[:b],
            text[a:],
            text[:a] + text[b:],
            text[:a] + junk + text[a + 1 :],
            "\n".join(lines),
        ):
            try:
                readings(damaged)
            except RailwrightError as error:
                assert "input.txt" in str(error)
