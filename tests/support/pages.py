"""What a page holds, read from its markup and its embedded data."""

import html
import json
import re


def plain(markup):
    markup = re.sub(r"<(script|style).*?</\1>|</?a\b[^>]*>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def text_of(path):
    return plain(path.read_text())


def embedded(path, key):
    blocks = re.findall(r'<script type="application/json">(.*?)</script>', path.read_text(), flags=re.S)
    return [data for data in map(json.loads, blocks) if key in data]


def marked(path):
    """For each title, the hosts and switches that it marks, and the two ends of each link."""
    [data] = embedded(path, "marks")
    names, ends = data["items"]["name"], data["links"]["item"]
    return {
        mark["title"]: [names[item] for item in mark["items"]]
        + [{names[ends[2 * link]], names[ends[2 * link + 1]]} for link in mark["links"]]
        for mark in data["marks"]
    }


def curves(path):
    traces = [trace for figure in embedded(path, "layout") for trace in figure["data"]]
    return {t["name"]: dict(zip(t["x"], t["y"], strict=True)) for t in traces if "mode" in t}


def section_of(path, heading):
    """The markup of a top-level section."""
    sections = re.findall(r"<section.*?</section>", path.read_text(), flags=re.S)
    return next(one for one in sections if plain(re.search(r"<h2.*?</h2>", one, re.S)[0]) == heading)


def rows_of(markup):
    """The rows of each table, as dicts of text."""
    tables = []
    for table in re.findall(r"<table.*?</table>", markup, flags=re.S):
        header, *rows = (
            [plain(cell) for cell in re.findall(r"<t[hd][ >].*?</t[hd]>", row, flags=re.S)]
            for row in re.findall(r"<tr.*?</tr>", table, flags=re.S)
        )
        tables.append([dict(zip(header, row, strict=True)) for row in rows])
    return tables
