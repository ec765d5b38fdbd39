"""The catalogue's parsed copy."""

import json

import pytest

from railwright.base.document import Document
from railwright.catalog import built_in
from railwright.catalog.sections import Catalog

read_section = built_in.section_document.__wrapped__


def test_the_parsed_copy_is_current():
    assert built_in._PARSED.read_text("utf-8") == built_in.parsed_sections(), "run `make catalog`"


def test_it_gives_the_entries_that_the_yaml_does():
    for section in Catalog().sections:
        document = Document.parse(built_in._text(built_in._DATA / f"{section.name}.yaml"))
        written = [
            document.read(section.kind, {**data, "name": name}) for name, data in document.data.items()
        ]
        assert list(section) == written
        assert type(read_section(section.name).data) is dict  # and not ruamel's mapping


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace("6500", "6501"),
        lambda text: text[:999],
        lambda _: "[]",
        lambda _: '{"nodes": 1}',
    ],
)
def test_a_damaged_copy_is_not_used(monkeypatch, damage):
    monkeypatch.setattr(built_in, "_saved", lambda: json.loads(damage(built_in._PARSED.read_text())))
    assert read_section("nodes").data["dgx-a100"]["power_w"] == 6500


def test_an_edited_file_wins(monkeypatch, tmp_path):
    (tmp_path / "nodes.yaml").write_text((built_in._DATA / "nodes.yaml").read_text().replace("6500", "6400"))
    monkeypatch.setattr(built_in, "_DATA", tmp_path)
    assert read_section("nodes").data["dgx-a100"]["power_w"] == 6400
