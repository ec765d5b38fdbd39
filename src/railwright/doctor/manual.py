"""A rule's explanation and the manual's index of rules, made from the rules' own text."""

from railwright.doctor.rule import AREAS, SECTIONS, Rule, all_rules

_PREFACE = """# The doctor's rules

This is an index of what [the doctor](doctor.md) looks for. `railwright explain RULE` prints a rule in full:
its thresholds, why the fault matters, and how to confirm and fix it.

Each entry names the evidence that is needed to rule the fault out. Other evidence can often reveal it.

<!-- `railwright explain --markdown` writes this page. -->"""


def explanation(rule: Rule) -> dict[str, str]:
    """A rule's text, by section."""
    sections = {name.lower(): rule.text[name] for name in ("Title", *SECTIONS)}
    return {"rule": rule.id, "area": rule.area, **sections, "needs": rule.needs_text}


def rules_page() -> str:
    """The index of all rules, in Markdown. Each has a heading, so that a link can lead to it."""
    pieces = [_PREFACE]
    for area, title in AREAS.items():
        pieces.append(f"## {title}")
        for rule in all_rules().values():
            if rule.area == area:
                pieces += [f"### {rule.id}", f"{rule.text['Title']}\nEvidence: {rule.needs.words}."]
    return "\n\n".join(pieces) + "\n"
