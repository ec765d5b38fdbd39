"""The rules page, made from the rules' own text."""

import textwrap

from railwright.doctor.rule import AREAS, SECTIONS, Rule, all_rules

_PREFACE = """# The doctor's rules

`railwright explain --markdown` writes this page, and `railwright explain RULE` prints one entry."""


def explanation(rule: Rule) -> dict[str, str]:
    """A rule's text, by section."""
    sections = {name.lower(): rule.text[name] for name in ("Title", *SECTIONS)}
    return {"rule": rule.id, "area": rule.area, **sections, "needs": rule.needs_text}


def rules_page() -> str:
    """The page of all rules, in Markdown."""
    pieces = [_PREFACE]
    wrapper = textwrap.TextWrapper(110, subsequent_indent="  ", break_on_hyphens=False)
    for area, title in AREAS.items():
        pieces.append(f"## {title}")
        for rule in (rule for rule in all_rules().values() if rule.area == area):
            sections = {name: rule.text[name] for name in SECTIONS} | {"Needs": f"{rule.needs_text}."}
            lines = (wrapper.fill(f"- **{name}:** {text}") for name, text in sections.items())
            pieces += [f"### {rule.id}", rule.text["Title"], "\n".join(lines)]
    return "\n\n".join(pieces) + "\n"
