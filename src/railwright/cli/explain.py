import click

from railwright.cli import options
from railwright.cli.output import print_fields, print_heading, print_json, print_wrapped
from railwright.doctor.manual import explanation, rules_page
from railwright.doctor.rule import AREAS, SECTIONS, all_rules, rule_named


@click.command("explain")
@click.argument("rule", required=False)
@click.option("--markdown", is_flag=True, help="Print every rule in full, as one page.")
@options.as_json
def command(rule: str | None, markdown: bool, as_json: bool) -> None:
    """Say what RULE looks for, why it matters, and how to confirm and fix it. Without RULE, list them."""
    rules = list(all_rules().values()) if rule is None else [rule_named(rule)]
    if as_json:
        print_json(explanation(rules[0]) if rule else {"rules": list(map(explanation, rules))})
    elif markdown:
        click.echo(rules_page(), nl=False)
    elif rule is not None:
        print_heading(rules[0].id)
        print_wrapped(rules[0].text["Title"] + "\n")
        print_fields(
            [*((name, rules[0].text[name]) for name in SECTIONS), ("Needs", f"{rules[0].needs_text}.")]
        )
    else:
        width = max(len(one.id) for one in rules)
        for number, (area, title) in enumerate(AREAS.items()):
            print_heading(f"\n{title}" if number else title)
            print_fields([(one.id.ljust(width), one.text["Title"]) for one in rules if one.area == area])
