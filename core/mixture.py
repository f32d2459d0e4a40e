"""Plans a token mixture from a YAML file and the logs of counting jobs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import yaml

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.errors import TrainwatchError
from trainwatch.core.live.once import read_once
from trainwatch.core.live.watchlist import Watchlist
from trainwatch.core.sources.files import file_error
from trainwatch.parsers.formats import tokencount
from trainwatch.parsers.lines.text import printable

_MAX_CONFIG_BYTES = 4 << 20
_MAX_DATASETS = 100_000
_ROUND = re.compile(r"(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})_ROUND")


class Dataset(NamedTuple):
    path: str
    tokens: int
    repeats: Fraction

    @property
    def weight(self) -> int:
        return int(self.tokens * self.repeats)

    @property
    def prefix(self) -> str:
        """The path without its extension, because Megatron adds `.bin` and `.idx` itself."""
        return os.path.splitext(self.path)[0]


@dataclass(frozen=True)
class Mixture:
    datasets: list[Dataset]
    global_batch_size: int
    seq_length: int

    @property
    def total_tokens(self) -> int:
        return sum(dataset.weight for dataset in self.datasets)

    @property
    def train_iters(self) -> Fraction:
        return Fraction(self.total_tokens, self.global_batch_size * self.seq_length)

    def data_path(self, *, by_repeat: bool = False) -> str:
        """Megatron's `DATA_PATH`, in which each data set's prefix follows its weight."""
        pairs = []
        for dataset in self.datasets:
            if not by_repeat:
                pairs.append(f"{dataset.weight} {dataset.prefix}")
            elif dataset.repeats < 1:
                pairs.append(f"{float(dataset.repeats):g} {dataset.prefix}")
            else:
                pairs += [f"1 {dataset.prefix}"] * int(dataset.repeats)
        return " ".join(pairs)


class _Config:
    """Reads YAML as nodes and builds no objects, so neither a tag nor an alias can do harm."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.nodes: dict[str, yaml.Node] = {}
        root = self._parse()
        if not isinstance(root, yaml.MappingNode):
            raise TrainwatchError(f"{path}: expected settings such as `SEQ_LEN: 4096`.")
        for key, value in root.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in self.nodes:
                    raise self.error(key, f"{key.value} is given twice. Merge the two")
                self.nodes[key.value] = value

    def _parse(self) -> yaml.Node | None:
        try:
            with open(self.path, "rb") as file:
                data = file.read(_MAX_CONFIG_BYTES + 1)
            if len(data) > _MAX_CONFIG_BYTES:
                raise TrainwatchError(f"{self.path}: too large for a mixture's settings.")
            root: yaml.Node | None = yaml.compose(data, yaml.SafeLoader)
        except OSError as error:
            raise file_error(error, self.path) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise TrainwatchError(f"{self.path}:{line}: not valid YAML: {error.problem}.") from None
        except (yaml.YAMLError, RecursionError):
            raise TrainwatchError(f"{self.path}: not valid YAML. Save it as UTF-8 text.") from None
        return root

    def error(self, node: yaml.Node, what: str) -> TrainwatchError:
        return TrainwatchError(f"{self.path}:{node.start_mark.line + 1}: {what}.")

    def text(self, name: str) -> str:
        node = self.nodes.get(name)
        if node is None:
            raise TrainwatchError(f"{self.path}: {name} is missing. Add it.")
        if not isinstance(node, yaml.ScalarNode) or not node.value or "\0" in node.value:
            raise self.error(node, f"{name} needs a single value")
        return str(node.value)

    def count(self, name: str) -> int:
        digits = self.text(name).replace("_", "")
        if not re.fullmatch(r"0*[1-9]\d{0,17}", digits):
            raise self.error(self.nodes[name], f"{name} must be a whole number above 0")
        return int(digits)

    def rounds(self) -> list[tuple[str, Fraction]]:
        """Each data set's path and how often it repeats, from keys such as `2_ROUND`."""
        listed: list[tuple[str, Fraction]] = []
        for name, node in self.nodes.items():
            if not name.endswith("_ROUND") or node.tag.endswith(":null"):
                continue
            repeats = _ROUND.fullmatch(name)
            if repeats is None or float(repeats[1]) > _MAX_DATASETS:
                raise self.error(
                    node, f"{name} must start with the number of repeats, as 2_ROUND does"
                )
            items = node.value
            is_list = isinstance(node, yaml.SequenceNode)
            if not (is_list and all(isinstance(i, yaml.ScalarNode) and i.value for i in items)):
                raise self.error(node, f"{name} must be a list of paths")
            paths = sorted({os.path.normpath(printable(item.value)) for item in items})
            listed += [(path, Fraction(repeats[1])) for path in paths]
            if len(listed) > _MAX_DATASETS:
                raise self.error(node, f"more than {_MAX_DATASETS:,} data sets")
        if not listed:
            raise TrainwatchError(f"{self.path}: no data sets. List them under a key like 1_ROUND.")
        return listed


def plan_mixture(config_path: str) -> Mixture:
    config = _Config(config_path)
    sizes = config.count("GLOBAL_BATCH_SIZE"), config.count("SEQ_LEN")
    listed = config.rounds()
    folder = _count_folder(config)
    counts = _read_counts(folder)
    lacking = {
        path: "unfinished" if os.path.abspath(path) in counts else "missing"
        for path, _ in listed
        if counts.get(os.path.abspath(path)) is None
    }
    if lacking:
        which = ", ".join(f"{path} ({why})" for path, why in lacking.items())
        raise TrainwatchError(f"no token count for {which}.\nCount them into {folder} first.")
    datasets = [
        Dataset(path, counts[os.path.abspath(path)] or 0, repeats) for path, repeats in listed
    ]
    return Mixture(datasets, *sizes)


def _count_folder(config: _Config) -> Path:
    named = Path(os.path.expanduser(config.text("TOKEN_COUNT_LOG_DIR")))
    folders = [f for f in (named, Path(config.path).parent / named) if os.path.isdir(f)]
    if not folders:
        node = config.nodes["TOKEN_COUNT_LOG_DIR"]
        raise config.error(node, f"no folder {named}, here or beside the YAML file")
    return next((folder for folder in folders if any(folder.glob("count.*.log"))), folders[0])


def _read_counts(folder: Path) -> dict[str, int | None]:
    """The number of tokens for each data set's absolute path, or None if the count is unfinished.

    If a data set was counted twice, the newer finished count is used.
    """
    logs = [str(log) for log in sorted(folder.glob("count.*.log"))]
    outcome = read_once(Watchlist(logs), ReadOptions(format=tokencount.TOKENCOUNT.name))
    counts: dict[str, int | None] = {}
    for run in sorted(outcome.runs, key=lambda run: run.reading.modified or 0):
        settings = run.record.settings
        if dataset := settings.get(tokencount.DATASET):
            path, tokens = os.path.abspath(dataset), settings.get(tokencount.TOKENS)
            counts[path] = int(tokens) if tokens else counts.get(path)
    return counts
