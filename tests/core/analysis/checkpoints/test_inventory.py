"""How announced and found checkpoints are put together, and which of them are looked into."""

import pytest

from support import jobs, weights
from support.checkpoints import FarFiles, folders_around, record_of, save
from trainwatch.core.analysis.checkpoints.inventory import Inventory
from trainwatch.core.sources.files import LOCAL

LOG = jobs.log_text(10, 40, every=10)
CUT = weights.zipped(80)[:-1]


def saved(path):
    return f"Saved checkpoint to {path}\n"


def inventory_of(text=LOG, files=LOCAL, marker=None):
    return Inventory(record_of(text), folders_around(files=files), marker, {})


def listed(inventory, text=LOG):
    return [(c.path, c.presence) for c in inventory.checkpoints(record_of(text), None)]


def test_announced_and_found_checkpoints_are_listed_once_and_in_order_of_step():
    text = jobs.log_text(10, 20, every=10) + saved("out/a.pt") + jobs.log_text(30, 30)
    text += saved("out/last.pt") + jobs.log_text(40, 40)
    save("out/last.pt", "out/step_9.pt", "out/step_40.pt")
    inventory = inventory_of(text)
    assert listed(inventory, text) == [
        ("out/step_9.pt", "saved"),
        ("out/a.pt", "deleted"),
        ("out/last.pt", "saved"),
        ("out/step_40.pt", "saved"),
    ]
    assert inventory.paths == ["out/step_9.pt", "out/last.pt", "out/step_40.pt"]


def test_a_best_file_takes_its_place_by_its_step():
    jobs.files({"metrics.csv": "step,val_loss\n10,0.2\n20,0.4\n30,0.5\n"})
    save("best.pt", "step_20.pt")
    assert [c.path for c in jobs.the_run().checkpoints] == ["best.pt", "step_20.pt"]


def test_nothing_is_called_deleted_if_none_of_the_runs_checkpoints_is_here():
    text = LOG + saved("out/step_40.pt")
    assert listed(inventory_of(text), text) == [("out/step_40.pt", "unknown")]
    jobs.files({"out/step_40.pt": CUT})
    assert listed(inventory_of(text), text) == [("out/step_40.pt", "incomplete")]


def test_checkpoints_on_another_machine_have_its_name_unless_they_are_deleted():
    text = jobs.log_text(10, 30, every=10) + saved("a.pt") + jobs.log_text(40, 40) + saved("b.pt")
    save("b.pt")
    found = listed(inventory_of(text, FarFiles()), text)
    assert found == [("a.pt", "deleted"), ("gpu1:b.pt", "saved")]


def test_over_ssh_only_the_latest_five_are_inspected_until_another_is_offered():
    jobs.files({f"step_{step}.pt": CUT for step in range(1, 8)})
    assert {presence for _, presence in listed(inventory_of())} == {"incomplete"}
    inventory = inventory_of(files=FarFiles())
    checkpoints = inventory.checkpoints(record_of(LOG), None)
    assert [c.step for c in checkpoints if c.presence == "saved"] == [1, 2]
    assert inventory.inspect(checkpoints[1:])
    assert not inventory.inspect(checkpoints[1:])
    assert [path for path, presence in listed(inventory) if presence == "saved"] == [
        "gpu1:step_1.pt"
    ]


def test_a_size_is_compared_with_those_of_the_complete_checkpoints_before_it():
    sizes = {10: 1000, 20: 100, 30: 100, 40: 400}
    jobs.files({f"step_{step}.pt": bytes(size) for step, size in sizes.items()})
    assert [presence for _, presence in listed(inventory_of())] == ["saved", *["incomplete"] * 3]


@pytest.mark.parametrize(
    ("marker", "presence"), [(None, "saved"), ("trainer_state.json", "incomplete")]
)
def test_the_trainers_marker_is_asked_for(marker, presence):
    save("checkpoint-40/config.json", "checkpoint-40/model.bin")
    assert listed(inventory_of(marker=marker)) == [("checkpoint-40", presence)]


def test_a_checkpoints_own_history_shows_whose_it_is():
    save("other.log")
    for step, seed in ((20, 0), (30, 1), (40, 0)):
        jobs.files({f"checkpoint-{step}/trainer_state.json": jobs.state_text(step, seed=seed)})
    save(*(f"checkpoint-{step}/model.bin" for step in (10, 20, 30, 40)))
    inventory = inventory_of(files=FarFiles())
    assert inventory.foreign == ["gpu1:checkpoint-30"]
    has_caveat = {c.step: bool(c.caveat) for c in inventory.checkpoints(record_of(LOG), None)}
    assert has_caveat == {10: True, 20: False, 40: False}


def test_a_full_folder_with_checkpoints_is_a_gap(monkeypatch):
    monkeypatch.setattr("trainwatch.core.analysis.checkpoints.locating.MAX_ENTRIES", 2)
    save("out/step_10.pt", "out/step_20.pt")
    (gap,) = inventory_of().gaps
    assert gap.startswith("only 2 entries of out ")
