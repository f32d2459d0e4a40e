"""What the manual says about commands, keys and names is held against the product."""

import json
import re
import runpy
from pathlib import Path

import pytest

from support.logs import mlx_log, points, run_of, trainwatch, write
from trainwatch.cli.main import trainwatch as cli
from trainwatch.parsers import reader
from trainwatch.parsers.formats import FORMATS
from trainwatch.tui.keys import GROUPS, TABS, key_label

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
MANUAL = "\n".join(TEXTS.values())


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", TEXTS[page], re.DOTALL)[1]


def options_of(command):
    return {name for option in command.params for name in option.opts if name.startswith("--")}


def test_the_keys_are_the_real_ones():
    rows = TEXTS["keys-and-views.md"].partition("## All keys")[2].strip().splitlines()[2:]
    assert [row.split("|", 2)[2] for row in rows] == [
        f" {' '.join(f'`{key_label(name)}`' for name in key.keys)} | {key.help} |"
        for keys in GROUPS.values()
        for key in keys
    ]
    views = re.findall(r"^\| (\w) \| (\w+)", TEXTS["keys-and-views.md"], re.M)
    assert views == [(key, name) for name, key in TABS.items()]


def test_every_command_option_and_format_is_documented():
    for name, command in cli.commands.items():
        assert name == "watch" or f"`trainwatch {name}" in TEXTS["commands.md"]
        assert [option for option in options_of(command) if option not in MANUAL] in (
            [],
            ["--output"],
        )
    assert [f.name for f in FORMATS if f"`{f.name}`" not in TEXTS["formats.md"]] == []


def test_every_documented_call_has_real_options():
    calls = re.findall(r"\btrainwatch (\S+)([^`\n'|)]*)", MANUAL)
    assert len(calls) > 20
    for first, rest in calls:
        known = options_of(cli.commands.get(first, cli.commands["watch"])) | {"--help", "--version"}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", f"{first} {rest}")) <= known, (first, rest)


def test_every_make_target_exists():
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"(?:`|^|&& )make ([a-z-]+)", MANUAL, re.M)) <= set(targets)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_python_example(capsys):
    write(Path("run/train.log"), mlx_log())
    runpy.run_path(write(Path("example.py"), example("python.md", "python")))
    assert capsys.readouterr().out.splitlines()[-1] == "100"


def test_the_settings_example():
    write(Path("trainwatch.toml"), example("formats.md", "toml"))
    log = write(Path("gan-1.log"), "".join(f"#{n} G {9 - n}.5 D 0.{n}\n" for n in range(1, 6)))
    (run,) = json.loads(trainwatch("summary", "--json", log).stdout)
    assert run["series"]["train/loss"]["last"] == [5, 4.5]


def test_the_example_of_a_new_format(monkeypatch):
    acme = runpy.run_path(write(Path("acme.py"), example("formats.md", "python")))["ACME"]
    monkeypatch.setattr(reader, "FORMATS", (acme, *FORMATS))
    lines = [f"acme> tick={10 * n} err={9 - n}.5 pace=90{n}\n" for n in range(1, 6)]
    run = run_of("".join(["acme will do 80 ticks\n", *lines]))
    assert (run.reading.format.name, run.total_steps) == ("acme", 80)
    assert (points(run)[-1], points(run, "speed/tokens_per_s")[-1]) == ((50, 4.5), (50, 905))


def test_the_files_and_folders_in_the_architecture_page_exist():
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", TEXTS["architecture.md"]))
    tops = [
        ROOT / name
        for name in ("benchmarks", "cli", "core", "parsers", "screenshots", "tests", "tui")
    ]
    paths = [path for top in tops for path in (top, *top.rglob("*"))]
    existing = [f"{path}/" if path.is_dir() else str(path) for path in paths]
    assert named
    assert {name for name in named if not any(p.endswith(f"/{name}") for p in existing)} == set()
