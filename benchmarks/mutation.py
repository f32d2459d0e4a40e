"""Counts how many of mutmut's small changes to the deciding code are caught by its own tests.

Each area is mutated in a copy under `.mutation/`, and is tried only against the test files that are
named after its modules. To read a survivor: `cd .mutation/AREA; mutmut results; mutmut show NAME`.
"""

import argparse
import ast
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
MUTMUT = str(Path(sys.executable).with_name("mutmut"))
MIN_SHARE_KILLED = 0.85
#: The modules of each area, as patterns under `core/`.
AREAS = {
    "objective": ["analysis/objective/*.py"],
    "checkpoints": ["analysis/checkpoints/*.py"],
    "incidents": ["analysis/incidents/*.py"],
    "grouping": ["discovery/by_*.py", "discovery/group*.py"],
    "following": ["sources/file.py", "ingest/follower.py"],
}
#: pytest starts once for each mutant, so it loads none of the plugins that these tests do not need.
UNNEEDED_PLUGINS = ["asyncio", "cacheprovider", "hypothesispytest", "xdist"]


def modules_of(area):
    core = ROOT / "core"
    return sorted(path.relative_to(ROOT) for pattern in AREAS[area] for path in core.glob(pattern))


def tests_of(area):
    tests = [Path("tests", path.with_name(f"test_{path.name}")) for path in modules_of(area)]
    return [path for path in tests if (ROOT / path).exists()]


def without_decorators(source):
    """The same module in a form that mutmut changes throughout: it skips decorated functions.

    A property is made by a call after its method. A cache is dropped, because it would answer
    with a result from before the mutation.
    """
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        for decorator in node.decorator_list if isinstance(node, ast.FunctionDef) else []:
            name = ast.unparse(decorator).partition("(")[0]
            if name in ("property", "cached_property"):
                indent = " " * node.col_offset
                lines[node.end_lineno - 1] += f"{indent}{node.name} = {name}({node.name})\n"
            if name in ("property", "cached_property", "cache", "lru_cache"):
                lines[decorator.lineno - 1] = ""
    return "".join(lines)


def stage(area, folder):
    """mutmut names a module by its path, so the copy has the four folders under `trainwatch/`."""
    without_caches = shutil.ignore_patterns("__pycache__")
    for name in ("cli", "core", "parsers", "tui", "tests"):
        copy = folder / name if name == "tests" else folder / "trainwatch" / name
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(ROOT / name, copy, ignore=without_caches)
    for module in modules_of(area):
        (folder / "trainwatch" / module).write_text(without_decorators((ROOT / module).read_text()))
    settings = {
        "source_paths": ["trainwatch"],
        "only_mutate": [f"trainwatch/{module}" for module in modules_of(area)],
        "pytest_add_cli_args": [f"-pno:{plugin}" for plugin in UNNEEDED_PLUGINS],
        "pytest_add_cli_args_test_selection": [str(path) for path in tests_of(area)],
        "timeout_multiplier": 6,
        "use_git_change_detection": False,
    }
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    project = (ROOT / "pyproject.toml").read_text()
    (folder / "pyproject.toml").write_text(f"{project}\n[tool.mutmut]\n{lines}")


def results(folder):
    """Each mutant's name, and what became of it."""
    listed = subprocess.run(
        [MUTMUT, "results", "--all", "true"], cwd=folder, capture_output=True, text=True
    )
    return dict(line.strip().split(": ") for line in listed.stdout.splitlines())


def mutate(area, *, again, jobs):
    folder = ROOT / ".mutation" / area
    if not again:
        shutil.rmtree(folder, ignore_errors=True)
    stage(area, folder)
    survivors = {name for name, result in results(folder).items() if result != "killed"}
    command = [MUTMUT, "run", "--max-children", str(jobs)]
    with (folder / "mutmut.log").open("w") as log:
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
        if retried := [name for name in results(folder) if name in survivors]:
            subprocess.run([*command, *retried], cwd=folder, stdout=log, stderr=log, check=True)
    return Counter(results(folder).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--again", action="store_true", help="try only new mutants and survivors")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="mutants tried at a time")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(sorted(unknown))}")
    missed = []
    for area in options.areas or AREAS:
        counts = mutate(area, again=options.again, jobs=options.jobs)
        # A timeout does not count as a kill, because a busy machine can cause one too.
        killed, total = counts["killed"], counts.total()
        others = ", ".join(f"{n} {result}" for result, n in counts.items() if result != "killed")
        print(f"{area}: {killed} of {total} killed, {killed / total:.1%} ({others})", flush=True)
        if killed / total < MIN_SHARE_KILLED:
            missed.append(area)
    if missed:
        sys.exit(f"Under {MIN_SHARE_KILLED:.0%}: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
