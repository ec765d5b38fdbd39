"""YAML or JSON text to values that keep their line numbers."""

import re
import warnings
from itertools import pairwise
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode

from railwright.base.errors import RailwrightError, at
from railwright.base.files import Text
from railwright.base.limits import LARGEST_DOCUMENT_CHARACTERS
from railwright.base.numerals import ONE_GROUP, refuse_split_number, split_number

_LIMIT = f"{LARGEST_DOCUMENT_CHARACTERS >> 20} MiB"
_ZERO_PADDED = re.compile("0[0-9]+")
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
# A code fence comes with text copied from a chat. Under `%YAML 1.1`, 3:1 would be a number in base 60.
_IGNORED_LINE = re.compile(r"^(?:(?:```|~~~)\w* *|%YAML .*)$", re.MULTILINE)
# A whole key or value in quotes. Straight quotes are matched so that curly ones inside them are passed over.
_QUOTED = re.compile(
    r"(?P<before>(?:^|[:,\[{-]) *)"
    r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
    r"|[\u201c\u201d\u201e](?P<double>[^\u201c\u201d\n]*)[\u201c\u201d](?= *(?:$|[:,\]}#]))"
    r"|[\u2018\u2019](?P<single>[^\u2018\n]*?)\u2019(?= *(?:$|[:,\]}#])))",
    re.MULTILINE,
)


def load_yaml(text: Text) -> Any:
    """The value of a document, always by the rules of YAML 1.2."""
    if len(text.content) > LARGEST_DOCUMENT_CHARACTERS:
        raise too_long_for_yaml(text.name)
    content = _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text.content).replace("\t", " ")
    content = _IGNORED_LINE.sub("", content)
    if not content.isascii():
        content = _QUOTED.sub(_with_straight_quotes, content)
    yaml = YAML()
    try:
        with warnings.catch_warnings(action="ignore"):
            if (root := yaml.compose(content)) is None:
                return None
            _check(root, text.name, {})
            return yaml.constructor.construct_document(root)
    except YAMLError as error:
        raise _syntax_error(text.name, error) from None
    except (RecursionError, ValueError, TypeError, KeyError, IndexError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise RailwrightError(f"{text.name}: not valid YAML: {cause}.") from None


def too_long_for_yaml(name: str) -> RailwrightError:
    """The error for a document past the limit."""
    return RailwrightError(f"{name}: larger than the limit of {_LIMIT} for YAML and JSON.")


def _with_straight_quotes(match: re.Match[str]) -> str:
    """Word processors and chats curl the quotes around a string."""
    inner = match["single"] if match["double"] is None else match["double"]
    if inner is None:
        return match[0]
    return match["before"] + "'" + inner.replace("'", "''") + "'"


def _check(node: Node, file: str, sizes: dict[int, int | None]) -> int:
    """Check a node, and return its size in characters with every alias written out.

    `sizes` holds the nodes seen so far, with None for those that are still being checked.
    """
    if isinstance(node, ScalarNode):
        if ONE_GROUP.fullmatch(node.value):  # as a float, 24.500 would lose the zeros that make it ambiguous
            node.tag = "tag:yaml.org,2002:str"
        if _ZERO_PADDED.fullmatch(node.value):  # it may be a name, such as the ticket 0471
            node.tag = "tag:yaml.org,2002:str"
        return len(node.value) + 1
    place = f"{file}:{node.start_mark.line + 1}"
    if id(node) in sizes:
        if (known := sizes[id(node)]) is None:
            raise RailwrightError(f"{place}: this value holds an alias of itself.")
        return known
    sizes[id(node)] = None
    children = (
        [child for pair in node.value for child in pair] if isinstance(node, MappingNode) else node.value
    )
    if isinstance(node, CollectionNode) and node.flow_style:
        _check_commas(children, isinstance(node, MappingNode), file)
    size = sizes[id(node)] = 1 + sum(_check(child, file, sizes) for child in children)
    if size > LARGEST_DOCUMENT_CHARACTERS:
        raise RailwrightError(f"{place}: with its aliases written out, this is past the limit of {_LIMIT}.")
    return size


def _check_commas(children: list[Node], is_mapping: bool, file: str) -> None:
    """Inside brackets or braces YAML cuts at every comma, so `[4,096]` would be two numbers."""
    touching = [
        (first, second)
        for first, second in pairwise(children)
        if second.start_mark.index == first.end_mark.index + 1
    ]
    is_spaced = len(touching) < len(children) - 1
    for first, second in touching:
        if not all(isinstance(node, ScalarNode) and not node.style for node in (first, second)):
            continue
        joined = f"{first.value},{second.value}"
        with at(f"{file}:{first.start_mark.line + 1}"):
            if is_mapping and re.search("[0-9],[0-9]", joined):
                raise split_number(joined)
            if is_spaced and ONE_GROUP.fullmatch(joined):
                raise split_number(joined)
            refuse_split_number(joined)


def _syntax_error(name: str, error: YAMLError) -> RailwrightError:
    mark, problem = getattr(error, "problem_mark", None), str(getattr(error, "problem", None) or error)
    problem = problem.partition(" with value")[0].splitlines()[0]
    return RailwrightError(f"{name}{f':{mark.line + 1}' if mark else ''}: not valid YAML: {problem}.")
