"""A writer's output to a stream, a file, a folder or a zip archive."""

import zipfile
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.outputs import reserve, write_folder, writing
from railwright.base.sheets import is_xlsx, write_csv, write_sheets
from railwright.exports.request import Files, Lines, Output, Rows


def write_stream(output: Output, stream: BinaryIO, format: str) -> None:
    """Write a format of one file to an open stream."""
    if isinstance(output, dict):
        raise RailwrightError(f"{format} is several files. Name a folder or a .zip file for them with -o.")
    _write(output, stream)


def write_path(output: Output, path: PathLike, format: str) -> list[str]:
    """Write to a file, a folder or a zip archive, and return the files written."""
    reserve(path, may_be_folder=True)
    suffix = Path(path).suffix.lower()
    if isinstance(output, Rows) and output.tabs and is_xlsx(path):
        write_sheets(path, output.tabs())
    elif isinstance(output, dict) and suffix == ".zip":
        _write_zip(output, path)
    elif isinstance(output, dict):
        if suffix in (".csv", ".xlsx") or Path(path).is_file():
            raise RailwrightError(f"{path}: {format} is several files. Name a folder or a .zip file.")
        return write_folder(path, {name: partial(_write, part) for name, part in output.items()})
    elif suffix in (".xlsx", ".zip"):
        raise RailwrightError(f"{path}: {format} cannot be written as {suffix}. Give the file another name.")
    else:
        with writing(path) as file:
            _write(output, file)
    return [str(path)]


def _write(output: Lines | Rows, file: BinaryIO) -> None:
    if isinstance(output, Rows):
        write_csv(file, output.sheet)
        return
    file.writelines(f"{line}\n".encode(errors="replace") for line in output)


def _write_zip(files: Files, path: PathLike) -> None:
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, output in files.items():
            entry = zipfile.ZipInfo(name)  # undated, so that one fabric always gives the same bytes
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            with archive.open(entry, "w") as member:
                _write(output, cast(BinaryIO, member))
