"""The manual's examples run, its links resolve, and its command reference is current.

A block fenced as `sh` or `python` is run. One fenced as `console` needs a cluster or an installer, and is
only parsed. A line must exit 0, or 1 if it ends in the comment `# exits 1` or in `|| true`.
`python tests/test_docs.py` renews docs/commands.md, docs/limits.md and the list in docs/formats.md.
"""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from collections import Counter
from itertools import chain, takewhile
from pathlib import Path

import click
import pytest
from support import fabric_outputs, outputs
from support.dumps import rail_tree
from support.prometheus import prometheus

import railwright as rw
from railwright.base import limits
from railwright.cli.main import main
from railwright.doctor.rule import AREAS, all_rules
from railwright.readers.errors.signature import all_signatures
from railwright.readers.reading import FORMATS

ROOT = Path(__file__).parents[1]
README, COMMANDS = ROOT / "README.md", ROOT / "docs/commands.md"
LIMITS, FORMATS_PAGE = ROOT / "docs/limits.md", ROOT / "docs/formats.md"
RULES = ROOT / "docs/rules.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
FINDS_PROBLEMS = re.compile(r"#.*\bexits 1\b|\|\| true$")
GENERATED = "<!-- `python tests/test_docs.py` writes the rest of this page from the commands' help. -->\n"

# Blocks that need a cluster and are not fenced as `console`, by their page and a word in them.
NEED_A_CLUSTER = {"doctor.md": "srun", "sweep.md": "dask_jobqueue"}


def dump():
    """64 hosts on 8 rails, named as a design names them."""
    text = rail_tree(groups=2, hosts=32).text()
    text = re.sub(r'"n(\d+) ', lambda m: f'"gpu{int(m[1]):03} ', text)
    return re.sub(r'"l(\d)-(\d)"', lambda m: f'"leaf{8 * int(m[1]) + int(m[2]) + 1:03}"', text)


def example(name):
    return lambda: (ROOT / "examples" / name).read_text()


def host():
    return outputs.topo() + outputs.ibstat()


def guest():
    """The lspci of a virtual machine that hides its PCIe switches."""
    gpu = "3D controller [0302]: NVIDIA Corporation GA100 [A100 SXM4 80GB] [10de:20b2] (rev a1)"
    nic = "Infiniband controller [0207]: Mellanox Technologies MT28908 Family [ConnectX-6] [15b3:101b]"
    return "".join(f"{i + 1:04x}:00:00.0 {device}\n" for i, device in enumerate([gpu] * 8 + [nic] * 8))


POD = {"node": "dgx-h100", "nodes": 64}
STAND_INS = {  # for a user's own files. A page gets those that it names.
    "pod.yaml": lambda: str(POD),
    "pod.fabric": lambda: rw.design_fabric(POD),
    "larger.yaml": lambda: str(POD | {"nodes": 96}),
    "llama.yaml": example("llama3-70b.yaml"),
    "quote.yaml": example("quote.yaml"),
    "flows.csv": lambda: "source,destination,size\ngpu001,gpu040,1G\n",
    **dict.fromkeys(("fabric.txt", "monday.txt", "site/fabric.txt"), dump),
    "tuesday.txt": lambda: dump().replace("4xHDR", "2xHDR", 1),
    "ibnetdiscover.txt": lambda: fabric_outputs.clos().text(),
    "dump_fts.txt": lambda: fabric_outputs.tables(fabric_outputs.clos()),
    **dict.fromkeys(("capture.txt", "hosts/gpu001/host.txt"), host),
    "guest/host.txt": guest,
    "results/3b.log": lambda: outputs.all_reduce(["gpu001", "gpu002"], 360),
    "site.tar.gz": dump,
}


def put_stand_ins(code, folder):
    for name, make in STAND_INS.items():
        path = folder / name
        if not re.search(rf"[ \"]{re.escape(Path(name).parts[0])}\b", code):
            continue
        if path.suffix == ".fabric":
            rw.save_fabric(make(), path)
        elif path.suffix == ".gz":
            packed = outputs.saved({"fabric.txt": make()}, folder / "packed")
            shutil.make_archive(str(path).removesuffix(".tar.gz"), "gztar", packed)
        else:
            outputs.saved({name: make()}, folder)


def page_id(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    """Each block's language, its text, and whether it is run."""
    word = NEED_A_CLUSTER.get(page.name)
    return [
        (language, text, language != "console" and not (word and word in text))
        for language, text in BLOCK.findall(page.read_text())
        if language in ("sh", "console", "python")
    ]


def shell_lines(text):
    """Each line's words up to a redirection or a pipe, the file that takes its output, and its exit code."""
    for line in text.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            target = words[words.index(">") + 1] if ">" in words else None
            exit_code = 1 if FINDS_PROBLEMS.search(line) else 0
            yield list(takewhile(lambda word: word not in (">", "|", "||"), words)), target, exit_code


def context_of(name, arguments=(), **settings):
    """Parses the arguments, and runs nothing."""
    root = click.Context(main, info_name="railwright", terminal_width=110, max_content_width=110)
    return main.get_command(root, name).make_context(name, list(arguments), root, **settings)


@pytest.fixture(scope="module")
def journals(tmp_path_factory):
    """A sweep that several pages show is computed once, and resumed by the others."""
    return tmp_path_factory.mktemp("journals")


def run_line(words, exit_code, cli, journals):
    if words[0] == "python" and words[1].startswith("examples/"):
        return subprocess.run([sys.executable, *words[1:]], check=True, capture_output=True, text=True).stdout
    if words[0] != "railwright":
        assert "railwright" not in words, "fence a block that needs a launcher as console"
        return ""
    assert words[1] != "collect" or "--script" in words, "it would probe this machine; fence it as console"
    assert not any(word.startswith("--scheduler") for word in words), "fence it as console"
    if words[1] == "sweep":
        words = [*words, "--workers", "0", "--journal", str(journals / Path(words[2]).name)]
    result = cli(*words[1:])
    assert result.exit_code == exit_code, f"{shlex.join(words)}\n{result.output}"
    return result.stdout


def assert_shown_output_is_real(page, printed):
    """Spacing aside, each line of a guide's unlabelled blocks was printed. `...` marks a cut."""
    printed = " ".join(printed.split())
    for language, text in BLOCK.findall(page.read_text()):
        for piece in re.split(r"\n|\.\.\.", text) if not language else ():
            assert " ".join(piece.split()) in printed


@pytest.mark.parametrize("page", [README, *filter(blocks, PAGES[1:])], ids=page_id)
def test_a_pages_examples_run(page, cli, journals, tmp_path, monkeypatch):
    if page != README:  # whose commands must run from a wheel
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = [(language, text) for language, text, is_run in blocks(page) if is_run]
    is_guide = page.parent.name == "guides"
    if not is_guide and page != README:  # which must run without a user's files
        put_stand_ins("".join(text for _, text in code), tmp_path)
    names, printed = {}, []
    for language, text in code:
        if language == "python":
            exec(compile(text, page_id(page), "exec"), names)
            continue
        for words, target, exit_code in shell_lines(text):
            printed.append(run_line(words, exit_code, cli, journals))
            if target and printed[-1]:
                Path(target).write_text(printed[-1])
    if is_guide or page == README:
        assert_shown_output_is_real(page, "".join(printed))


@pytest.mark.parametrize("page", [p for p in PAGES if not all(b[2] for b in blocks(p))], ids=page_id)
def test_examples_that_need_a_cluster_parse(page):
    for language, text, _ in blocks(page):
        if language == "python":
            compile(text, page_id(page), "exec")
            continue
        for words, *_ in shell_lines(text):
            if "railwright" in words[:-1]:
                name, *arguments = words[words.index("railwright") + 1 :]
                context_of(name, arguments)


def test_the_cron_lines_run(tmp_path):
    """The first in a shell, on a real Prometheus. The second would probe this machine, so it is parsed."""
    page = (ROOT / "docs/guides/every-day.md").read_text()
    hourly, daily = (line.split(maxsplit=5)[5] for line in re.findall(r"^0 .*", page, re.MULTILINE))
    for command in daily.replace("$(date +\\%F)", "2026-03-08").split("; ")[1:]:
        _, name, *arguments = shlex.split(command)
        context_of(name, arguments)
    start = int(time.time()) - 86_400
    flaps = [(start + 60 * minute, max(0, minute - 1200) // 5) for minute in range(1440)]
    series = {'node_infiniband_link_downed_total{instance="gpu001:9100",device="mlx5_0",port="1"}': flaps}
    with prometheus(tmp_path, series) as url:
        variables = {"PATH": str(Path(sys.executable).parent), "PROMETHEUS": url, "TEXTFILES": "."}
        assert subprocess.run(hourly, shell=True, cwd=tmp_path, env=variables).returncode == 1
    assert "gpu001 mlx5_0:1" in (tmp_path / "history.txt").read_text()
    assert 'railwright_issues{state="ongoing"} 1.0' in (tmp_path / "railwright.prom").read_text()


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", target):
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_each_row_of_a_table_has_as_many_cells_as_its_header(page):
    for table in re.findall(r"(?:^ *\|.*\n)+", prose(page), re.MULTILINE):
        header, *rows = table.splitlines()
        assert set(rows[0]) <= set("|-: "), header
        bars = len(re.findall(r"(?<!\\)\|", header))
        assert [row for row in rows if len(re.findall(r"(?<!\\)\|", row)) != bars] == []


def test_the_readme_links_every_page():
    linked = {file for file, _ in links(README)}
    assert [page_id(page) for page in PAGES[1:] if page.resolve() not in linked] == []


def test_the_files_and_tests_named_for_extending_exist():
    page = prose(ROOT / "docs/extending.md")
    for name in re.findall(r"`([\w-]+/[\w./-]*)`", page):
        assert (ROOT / name).exists() or (ROOT / "src/railwright" / name).exists(), name


def options_of(context):
    """The name and the help of each of a command's options."""
    options = [param for param in context.command.params if isinstance(param, click.Option)]
    return [record for option in options if (record := option.get_help_record(context))]


def shared_options(contexts):
    """The options that three or more commands have alike, in the order of the command that has most."""
    by_command = sorted(map(options_of, contexts), key=len, reverse=True)
    common = [option for option, count in Counter(chain(*by_command)).items() if count >= 3]
    return [option for option in common if "--output" not in option[0]]  # which means many things


def command_entry(context, shared):
    """A command's help, in which the shared options are only named."""
    command, options, text = context.command, options_of(context), context.make_formatter()
    text.write_usage(context.command_path, " ".join(command.collect_usage_pieces(context)[1:]), prefix="")
    command.format_help_text(context, text)
    if own := [option for option in options if option not in shared]:
        text.write_paragraph()
        with text.indentation():
            text.write_dl(own)
    command.format_epilog(context, text)
    entry = f"### {context.info_name}\n\n```\n{text.getvalue().rstrip()}\n```\n"
    if names := [re.search(r"--[\w-]+", option[0])[0] for option in options if option in shared]:
        entry += "\n" + textwrap.fill(
            f"[Shared](#shared-options): `{'`, `'.join(names)}`.", 120, break_on_hyphens=False
        )
    return entry.rstrip() + "\n"


def commands_page():
    names = main.list_commands(click.Context(main))
    contexts = [context_of(name, resilient_parsing=True, help_option_names=[]) for name in names]
    shared = shared_options(contexts)
    text = contexts[0].make_formatter()
    text.write_dl(shared)
    return "\n".join(
        [
            COMMANDS.read_text().partition(GENERATED)[0] + GENERATED,
            f"## Shared options\n\n```\n{text.getvalue()}```\n",
            "## The commands\n",
            ",\n".join(f"[{name}](#{name})" for name in names) + ".\n",
            *(command_entry(context, shared) for context in contexts),
        ]
    )


def test_the_commands_page_is_current():
    """`python tests/test_docs.py` renews it. Where click breaks its lines does not matter."""
    assert COMMANDS.read_text().split() == commands_page().split()


def limits_page():
    rows = []
    for comment, name in re.findall(
        r"^((?:# .*\n)+)(\w+) = ", Path(limits.__file__).read_text(), re.MULTILINE
    ):
        what = " ".join(line[2:] for line in comment.splitlines()).partition(". ")[0]
        value, unit = getattr(limits, name), ""
        if name.endswith("_BYTES"):
            power = (value.bit_length() - 1) // 10
            value, unit = value / 1024**power, f" {' KMGTP'[power]}iB"
        rows.append(f"| {what} | {value:,.10g}{unit} |\n")
    assert len(rows) == sum(map(str.isupper, vars(limits))), "each limit needs a comment"
    return "".join(LIMITS.read_text().partition("|---|---|\n")[:2]) + "".join(rows)


def test_the_limits_page_is_current():
    assert LIMITS.read_text() == limits_page(), "run `python tests/test_docs.py`"


FORMAT_GROUPS = {  # by the package of `readers`
    "wiring": "InfiniBand wiring",
    "routes": "Routes and the subnet manager",
    "ports": "Ports, counters and cables",
    "switches": "Ethernet switches and LLDP",
    "hosts": "Hosts",
    "jobs": "Jobs and benchmarks",
    "errors": "Error messages",
    "schedulers": "Slurm and Kubernetes",
    "metrics": "Exporters and UFM Telemetry",
    "plans": "Cabling plans",
}


def formats_page():
    marks = {"real output": "", "simulated output": "\u2021", "documentation": "\u2020"}
    groups = {package: {} for package in FORMAT_GROUPS}
    for one in FORMATS:
        package = getattr(one.parse, "func", one.parse).__module__.split(".")[2]
        is_prose = one.command.lower().startswith(("the ", "from "))
        command = (one.command if is_prose else f"`{one.command}`") + marks[one.tried_on]
        if command not in groups[package].setdefault(one.name, []):
            groups[package][one.name].append(command)
    page = "".join(FORMATS_PAGE.read_text().partition("writes the rest of this page. -->\n")[:2])
    for package, formats in groups.items():
        page += f"\n### {FORMAT_GROUPS[package]}\n\n"
        page += "".join(f"- `{name}`: {', '.join(commands)}\n" for name, commands in formats.items())
    return page


def test_the_formats_page_is_current():
    page = FORMATS_PAGE.read_text()
    assert page == formats_page(), "run `python tests/test_docs.py`"
    checked = [one.checked for one in all_signatures()]
    assert f"by {len(checked)} patterns" in page
    assert f"other {checked.count(False)} are unverified" in page


def rules_page():
    pieces = ["".join(RULES.read_text().partition("writes the rest of this page. -->")[:2])]
    for area, title in AREAS.items():
        pieces.append(f"## {title}")
        for rule in all_rules().values():
            if rule.area == area:
                pieces += [f"### {rule.id}", f"{rule.text['Title']}\nEvidence: {rule.needs.words}."]
    return "\n\n".join(pieces) + "\n"


def test_the_rules_page_is_current():
    assert RULES.read_text() == rules_page(), "run `python tests/test_docs.py`"


if __name__ == "__main__":
    RULES.write_text(rules_page())
    FORMATS_PAGE.write_text(formats_page())
    LIMITS.write_text(limits_page())
    COMMANDS.write_text(commands_page())
