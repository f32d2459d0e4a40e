"""Which value a table keeps for a step, and that its copies never change."""

import math

import numpy as np
import pytest

from support.logs import (
    megatron_line,
    mlx_line,
    points,
    run_of,
)
from trainwatch.core.runs.history import OPEN_ROWS
from trainwatch.core.runs.table import LINE, POSITION, Table
from trainwatch.parsers.batch import STEP, WRITER, Kind


def test_a_repeat_replaces_the_point():
    assert points(run_of(mlx_line(10, 3) + mlx_line(10, 2) + mlx_line(20, 1))) == [(10, 2), (20, 1)]


def test_a_rank_may_replace_its_own_nan():
    lines = (
        f"[rank0]:{megatron_line(step, loss)}" for step, loss in ((1, 5), (2, math.nan), (2, 4))
    )
    assert points(run_of("".join(lines))) == [(1, 5), (2, 4)]


LOSS, MEMORY = "train/loss", "memory/peak"


def insert(table, steps, columns, **options):
    """Adds rows as the next lines of a log."""
    lines = table.received + np.arange(len(steps), dtype=float)
    rows = {STEP: steps, POSITION: lines, LINE: lines, **columns}
    table.insert({name: np.array(values, float) for name, values in rows.items()}, **options)
    return table


def table_of(steps, columns, **options):
    return insert(Table(Kind("iteration")), steps, columns, **options)


def test_rows_are_kept_in_order_of_step_and_the_last_of_each_step_wins():
    table = insert(table_of([1, 3, 3], {LOSS: [9, 8, 7]}), [2, 1], {LOSS: [6, 5]})
    assert (table.column(STEP).tolist(), table.column(LOSS).tolist()) == ([1, 2, 3], [5, 6, 7])


def test_a_later_row_without_a_value_does_not_erase_it():
    table = insert(table_of([1], {LOSS: [9]}), [1], {MEMORY: [4]})
    assert (table.column(LOSS).tolist(), table.column(MEMORY).tolist()) == ([9], [4])


@pytest.mark.parametrize(("across_ranks", "memory"), [(True, 8), (False, 4)])
def test_of_several_ranks_memory_the_largest_stays(across_ranks, memory):
    table = table_of([1, 1], {LOSS: [9, 7], MEMORY: [8, 4]}, across_ranks=across_ranks)
    assert (table.column(LOSS).tolist(), table.column(MEMORY).tolist()) == ([7], [memory])


def test_a_ranks_infinity_stays_with_its_rank_and_line():
    table = table_of([1, 1, 1], {LOSS: [9, math.inf, 7], WRITER: [0, 1, 2]})
    assert [table.column(name).tolist() for name in (LOSS, WRITER, LINE)] == [[math.inf], [1], [1]]


@pytest.mark.parametrize("length", [3, 5000])
def test_a_copy_does_not_change_when_rows_are_replaced_or_added(length):
    table = table_of(range(length), {LOSS: [9] * length})
    copy = table.copy()
    insert(table, [length - 1, length], {LOSS: [1, 1]})
    assert copy.column(LOSS).tolist() == [9] * length
    assert table.column(LOSS)[-3:].tolist() == [9, 1, 1]


@pytest.mark.parametrize(("back", "is_kept"), [(OPEN_ROWS, True), (OPEN_ROWS + 1, False)])
def test_cached_work_is_dropped_when_a_settled_row_changes(back, is_kept):
    table = table_of(range(100), {LOSS: [9] * 100})
    copy = table.copy()
    insert(table, [100 - back], {LOSS: [1]})
    assert (table.history is copy.history) == is_kept


@pytest.mark.parametrize(
    ("position", "lead_in", "removed"),
    [(9, math.inf, [20, 30, 40]), (3, math.inf, [20, 30]), (9, 1, [20, 30, 40]), (9, 0, [30, 40])],
)
def test_a_restart_removes_the_old_launchs_rows_from_its_step_on(position, lead_in, removed):
    table = table_of([10, 20, 30, 40], {LOSS: [9, 8, 7, 6]})
    copy = table.copy()
    assert table.remove_read_before(position, 20, lead_in).column(STEP).tolist() == removed
    assert sorted([*table.column(STEP), *removed]) == copy.column(STEP).tolist() == [10, 20, 30, 40]
    assert table.history is not copy.history


def test_a_series_that_few_rows_have_is_taken_out_with_its_rows():
    table = insert(table_of(range(40), {LOSS: [9] * 40}), [40], {LOSS: [8], MEMORY: [4]})
    ((name, rows),) = table.pop_sparse().items()
    assert (name, rows[STEP].tolist(), rows[name].tolist()) == (MEMORY, [40], [4])
    assert (MEMORY in table, LOSS in table) == (False, True)


def test_a_restart_supersedes_each_ranks_own_points_but_not_the_new_launchs():
    def launch(steps, loss):
        lines = (f"[rank{rank}]:{megatron_line(step, loss)}" for step in steps for rank in (0, 1))
        return "".join(lines)

    validation = "[rank{}]: validation loss at iteration 20 | lm loss value: {} |\n".format
    old = launch((10, 20), 5) + validation(0, 4.5) + validation(1, 4.5) + launch((30,), 5)
    own = run_of(old + launch((20,), 3)).record.by_rank()[1]
    assert (own["train/loss"].values.tolist(), "val/loss" in own) == ([5, 3], False)


def test_only_rows_from_before_a_position_and_from_a_step_on_are_marked():
    table = table_of([10, 20, 30, 40], {LOSS: [9, 8, 7, 6]})
    assert table.read_before(3, 20).tolist() == [False, True, True, False]


def test_rows_that_a_restart_removes_do_not_count_as_replaced():
    table = table_of([10, 20, 30, 40], {LOSS: [9, 8, 7, 6]})
    table.remove_read_before(9, 20, math.inf)
    assert (table.received, table.length) == (1, 1)
