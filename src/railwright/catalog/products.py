"""Vendors' part numbers: the one to order for a part, and the part that a number stands for."""

import re
from typing import NamedTuple

from railwright.catalog.entries import Product
from railwright.catalog.sections import Catalog

_WITH_LENGTH = re.compile(r"(?P<family>.+)-(?P<length_m>[0-9]+(?:\.[0-9]+)?)m")
_LENGTH_CODE = "([0-9]{3}|[0-9]{2}A)"


class PartNumber(NamedTuple):
    """An order number, and where it was found."""

    number: str
    source: str


class Article(NamedTuple):
    """A product in one length or airflow: what one order number stands for."""

    product: Product
    length_m: float = 0
    is_c2p: bool = False

    @property
    def part(self) -> str:
        """Its name on a bill of materials."""
        return f"{self.product.part}-{self.length_m:g}m" if self.length_m else self.product.part


def split_length(part: str) -> tuple[str, float]:
    """A part's name without its length, and that length in metres, or 0."""
    found = _WITH_LENGTH.fullmatch(part)
    return (found["family"], float(found["length_m"])) if found else (part, 0)


def part_number(catalog: Catalog, part: str, cage: str | None = None) -> PartNumber | None:
    """The number to order a part by. `cage` chooses among the cards of one adapter."""
    family, length_m = split_length(part)
    for product in catalog.products:
        if product.part == family and not product.differs and product.cage in (None, cage):
            numbers = product.numbers_by_length_m.get(length_m) if length_m else product.numbers
            if numbers:
                source = catalog.cited(product)["sources"]["lengths" if length_m else "numbers"]
                return PartNumber(numbers[0], "{grade}: {where}".format(**source))
    return None


def part_ordered_by(catalog: Catalog, number: str) -> str | None:
    """The part beside which a bill prints this number. Other variants may have other prices."""
    if "*" in number:  # a glob is of names
        return None
    key = _key(number)
    for product in catalog.products:
        for length_m, numbers in ((0, product.numbers), *product.numbers_by_length_m.items()):
            if key in map(_key, numbers[:1]) and not product.differs:
                return Article(product, length_m).part
    return None


def length_code(length_m: float) -> str:
    """A length as NVIDIA's numbers have it: 010 is 10 m, and 01A is 1.5 m. Other fractions round down."""
    return f"{int(length_m):02}A" if length_m % 1 >= 0.5 else f"{int(length_m):03}"


def _key(number: str) -> str:
    """A number without case or dashes, which people and their tools change."""
    return re.sub(r"[^A-Z0-9.]", "", number.upper())


class NumberIndex:
    """The catalogue's products by their order numbers. A user's own product overrides a built-in one."""

    def __init__(self, catalog: Catalog) -> None:
        self._articles: dict[str, Article] = {}
        self._patterns: list[tuple[re.Pattern[str], Product]] = []
        for product in catalog.products:
            self._articles |= {_key(number): Article(product) for number in product.numbers}
            self._articles |= {_key(number): Article(product, is_c2p=True) for number in product.c2p_numbers}
            for length_m, numbers in product.numbers_by_length_m.items():
                self._articles |= {_key(number): Article(product, length_m) for number in numbers}
            for pattern in product.patterns:
                text = re.escape(pattern.upper()).replace(r"\{LENGTH\}", _LENGTH_CODE)
                text = text.replace(r"\*", "[A-Z0-9]*").replace(r"\?", "[A-Z0-9]")
                self._patterns.append((re.compile(text), product))

    def find(self, number: str) -> Article | None:
        """What a whole number stands for."""
        if article := self._articles.get(_key(number)):
            return article
        dashed = re.sub("[\u2010-\u2015\u2212 ]+", "-", number.upper())
        for pattern, product in self._patterns:
            if found := pattern.fullmatch(dashed):
                code = found[1] if pattern.groups else "0"
                return Article(product, int(code[:-1]) + 0.5 if code.endswith("A") else int(code))
        return None
