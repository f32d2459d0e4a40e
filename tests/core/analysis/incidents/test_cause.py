"""Which line began a failure."""

from itertools import permutations

import pytest

from support.failures import (
    BAD,
    IB_WARNING,
    LOST_PEER,
    OOM,
    STEPS,
    cancelled,
    caught,
    chatter,
    incident,
    job_incident,
    labelled,
    raised,
    srun,
    timed_out,
    torchrun_report,
    where,
)
from support.jobs import log_text
from support.logs import TRACEBACK

OTHER = "KeyError: 'label'"
SEGFAULT = "Fatal Python error: Segmentation fault\n"
NO_NETWORK = "torch.distributed.DistNetworkError: The client socket has timed out"
NCCL_ERROR = "DistBackendError: NCCL error in: a.cpp:7, unhandled cuda error"
CHILD_FAILED = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "
RAY_WORKER_DIED = "A worker died or was killed while executing a task\n"
EXITED = srun("Exited with exit code 1")


def in_two_ranks(first, second):
    """The incident of a job whose two ranks each have a log."""
    return job_incident({"rank0.log": STEPS + first, "rank1.log": STEPS + second})


def in_an_error_stream(text):
    return job_incident({"job.out": STEPS, "job.err": text})


def at(clock, text, date="2026-03-01"):
    return labelled(f"{date} {clock} ", text)


def in_a_thread(error):
    return "Exception in thread Thread-2:\n" + caught(error)


def test_the_cause_wins_whoever_prints_first():
    for parts in permutations([raised(0, LOST_PEER), timed_out(1), raised(6, OOM)]):
        found = incident("".join(parts))
        assert (found.kind, found.rank, found.followed) == ("gpu-memory", 6, (0, 1))


def test_of_two_causes_in_one_log_the_first_wins():
    assert incident(raised(3, BAD) + raised(1, OTHER)).text == BAD
    assert incident(caught(BAD) + raised(1, OTHER) + caught(BAD)).place.line == 9


@pytest.mark.parametrize(
    ("first", "later", "kind"),
    [
        (raised(0, BAD), raised(1, OOM), "gpu-memory"),
        (raised(0, BAD), raised(1, "KeyboardInterrupt"), "interrupted"),
        (raised(0, NO_NETWORK), SEGFAULT, "crash"),
        (srun("Killed"), srun("Out Of Memory"), "host-memory"),
        (timed_out(0), raised(1, NO_NETWORK), "network"),
        (cancelled("JOB REQUEUE"), cancelled("PREEMPTION"), "preempted"),
        (raised(0, BAD), cancelled("TIME LIMIT"), "exception"),
        (raised(0, OOM), raised(1, "MemoryError"), "gpu-memory"),
    ],
)
def test_a_later_cause_wins_only_if_it_explains_the_first(first, later, kind):
    assert incident(first + later).kind == kind


@pytest.mark.parametrize(("code", "kind"), [(-9, "killed"), (-11, "crash")])
def test_a_rank_that_died_of_a_signal_comes_before_another_ranks_odd_error(code, kind):
    text = raised(0, "EOFError: Ran out of input") + torchrun_report([1, code], 1)
    assert where(text)[:2] == (kind, 1)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (raised(1, BAD) + torchrun_report([-15, -9], 1), BAD),
        (raised(None, BAD) + torchrun_report([-15, -9], 1), BAD),
        (raised(0, BAD) + "['python'] exits with return code = -9\n", BAD),
        (raised(0, OOM) + torchrun_report([1, -9], 1), OOM),
        (raised(0, BAD) + labelled("[rank1]: ", SEGFAULT), BAD),
    ],
)
def test_a_signal_does_not_hide_an_error_that_may_have_come_first(text, error):
    assert incident(text).text == error


@pytest.mark.parametrize("stop", [cancelled(what="STEP 1.0"), "Received SIGTERM: 15\n"])
@pytest.mark.parametrize("death", [srun("Killed"), SEGFAULT])
def test_a_death_during_a_shutdown_is_not_its_cause(stop, death):
    assert incident(stop + EXITED + death).kind == "cancelled"


def test_an_error_after_a_possible_stop_is_still_a_cause():
    assert incident(cancelled(what="STEP 1.0") + raised(None, BAD)).text == BAD


@pytest.mark.parametrize(("lines_between", "cause"), [(8, BAD), (9, OTHER)])
def test_a_caught_error_was_survived_if_the_program_wrote_much_else(lines_between, cause):
    assert incident(caught(BAD) + chatter(lines_between) + raised(None, OTHER)).text == cause


def test_a_program_can_survive_running_out_of_gpu_memory_but_not_a_full_disk():
    later = chatter(20) + raised(None, BAD)
    assert incident(caught(OOM) + later).text == BAD
    assert incident(caught("OSError: [Errno 122] Disk quota exceeded") + later).kind == "disk-full"


def test_the_frames_of_a_long_traceback_are_not_other_text():
    frames = '  File "a.py", line 4, in load\n    f()\n' * 20
    assert incident(caught(BAD) + TRACEBACK + frames + OTHER + "\n").text == BAD


def test_only_text_after_a_caught_error_shows_that_it_was_survived():
    text = IB_WARNING + chatter(20) + caught(BAD) + raised(None, OTHER)
    assert incident(text).text == BAD


@pytest.mark.parametrize(
    "later",
    [
        raised(1, OTHER),
        raised(None, "RuntimeError: Socket Timeout"),
        raised(None, NO_NETWORK),
        SEGFAULT,
    ],
)
def test_a_failure_that_a_caught_error_may_have_caused_does_not_replace_it(later):
    assert incident(caught(BAD) + chatter(20) + later).text == BAD


@pytest.mark.parametrize(("lines_between", "kind"), [(28, "exception"), (29, "time-limit")])
def test_a_job_that_goes_on_until_it_is_stopped_has_survived_a_caught_error(lines_between, kind):
    text = labelled("[rank1]: ", caught(BAD)) + chatter(lines_between) + cancelled("TIME LIMIT")
    assert incident(text).kind == kind


def test_an_error_stream_may_hold_errors_that_the_training_got_past():
    assert in_an_error_stream(caught(BAD) + cancelled("TIME LIMIT")).kind == "time-limit"
    assert in_an_error_stream(raised(None, BAD) + cancelled("TIME LIMIT")).text == BAD
    assert in_an_error_stream(SEGFAULT + cancelled("TIME LIMIT")).kind == "crash"


@pytest.mark.parametrize(("lines_between", "cause"), [(28, BAD), (29, OTHER)])
def test_in_an_error_stream_an_early_death_may_be_a_helper_scripts(lines_between, cause):
    text = raised(None, BAD) + chatter(lines_between) + raised(None, OTHER)
    assert in_an_error_stream(text).text == cause


def test_another_ranks_ctrl_c_does_not_show_that_an_error_was_a_helpers():
    text = raised(0, OOM) + chatter(40) + raised(1, "KeyboardInterrupt")
    assert in_an_error_stream(text).text == OOM


def test_a_script_that_goes_on_after_its_training_died_does_not_hide_the_cause():
    text = raised(None, BAD) + chatter(50) + raised(None, "FileNotFoundError: final.pt")
    assert incident(text).text == BAD


@pytest.mark.parametrize(
    ("second_clock", "cause"), [("03:12:00", OTHER), ("03:12:07", OTHER), ("03:12:30", BAD)]
)
def test_across_files_the_earlier_time_wins(second_clock, cause):
    found = in_two_ranks(at("03:12:10", raised(None, BAD)), at(second_clock, raised(None, OTHER)))
    assert found.text == cause


@pytest.mark.parametrize(("clock", "kind"), [("03:12:12", "exception"), ("03:12:13", "crash")])
def test_times_up_to_two_seconds_apart_count_as_equal(clock, kind):
    assert in_two_ranks(at("03:12:10", SEGFAULT), at(clock, raised(None, BAD))).kind == kind


def test_a_time_without_a_year_is_compared_with_one_that_has_it():
    def cause(glog_clock):
        glog = labelled(f"E0301 {glog_clock}.5 77 a.py:3] ", raised(None, OTHER))
        return in_two_ranks(at("03:12:10", raised(None, BAD)), glog).text

    assert (cause("03:12:00"), cause("03:12:20")) == (OTHER, BAD)


def test_without_times_an_exception_comes_before_a_crash_in_another_file():
    assert in_two_ranks(SEGFAULT, raised(None, BAD)).text == BAD
    assert in_two_ranks(at("03:12:10", SEGFAULT), raised(None, BAD)).text == BAD


def test_the_programs_own_exception_is_preferred_to_what_others_report():
    assert in_two_ranks("Memory access fault by GPU node-2\n", raised(None, BAD)).text == BAD
    assert (
        in_two_ranks(labelled("  ", raised(None, BAD)), raised(None, BAD)).place.file == "rank1.log"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EXITED + raised(None, LOST_PEER), LOST_PEER),
        (raised(0, LOST_PEER) + raised(1, NCCL_ERROR), NCCL_ERROR),
        (TRACEBACK + raised(0, LOST_PEER), LOST_PEER),
        (TRACEBACK + raised(0, LOST_PEER) + EXITED, LOST_PEER),
        (raised(0, LOST_PEER) + labelled("[rank1]: ", TRACEBACK), "Traceback"),
        (EXITED + TRACEBACK, "Traceback"),
        (TRACEBACK + "MPI_ABORT was invoked on rank 1\n", "Traceback"),
        (raised(None, CHILD_FAILED) + EXITED, "srun"),
        (EXITED + srun("Aborted", task=1), "srun: error: n1: task 1"),
        (EXITED + "['python'] exits with return code = 1\n", "exits with"),
        (in_a_thread(BAD) + raised(None, CHILD_FAILED), "torch.distributed"),
    ],
)
def test_without_a_cause_the_most_informative_line_is_taken(text, expected):
    assert incident(text).text.startswith(expected)


def test_the_most_informative_line_is_found_in_any_file():
    assert in_two_ranks(EXITED, raised(None, LOST_PEER)).text == LOST_PEER


def test_a_traceback_that_was_cut_off_is_not_confused_with_the_launchers_own():
    found = incident(torchrun_report([1], 0) + TRACEBACK)
    assert (found.place.line, found.is_explained) == (19, False)


def test_a_warning_explains_a_timeout_only_if_no_step_came_between():
    assert where(IB_WARNING + timed_out(0)) == ("network", None, "n12")
    assert where(IB_WARNING + log_text(95, 96, total=200) + timed_out(0))[0] == "hang"
    assert incident(IB_WARNING) is None


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (raised(None, LOST_PEER), "network"),
        (EXITED, "network"),
        (raised(None, BAD), "exception"),
        (cancelled(what="STEP 1.0"), "cancelled"),
    ],
)
def test_a_warning_counts_only_where_no_other_line_gives_a_reason(ending, kind):
    assert incident(IB_WARNING + ending).kind == kind


def test_of_two_warnings_the_graver_one_is_taken():
    assert incident(IB_WARNING + "NVRM: Xid (PCI:0): 79\n" + timed_out(0)).kind == "gpu-fault"


def test_a_dead_ray_worker_explains_only_the_loss_of_a_peer():
    assert incident(RAY_WORKER_DIED + raised(None, "RayActorError: it died")).kind == "killed"
    assert incident(RAY_WORKER_DIED + timed_out(0)).kind == "hang"


def test_nccl_gives_its_reason_below_its_exception():
    text = raised(None, "DistBackendError: NCCL error in: a.cpp:7, unhandled cuda error")
    assert where(text + "Last error:\nCuda failure 2 'out of memory'\n")[0] == "gpu-memory"


def test_what_a_thread_or_a_handler_ran_out_of_explains_what_follows():
    thread = labelled("[rank7]: ", "Exception in thread Thread-2:\n" + caught(OOM))
    assert where(thread + raised(0, "RuntimeError: the queue stayed empty"))[:2] == (
        "gpu-memory",
        7,
    )
    skipped = "[rank 1] skipping a batch: CUDA out of memory\n"
    assert (incident(skipped), where(skipped + timed_out(0))[:2]) == (None, ("gpu-memory", 1))


def test_what_a_thread_ran_out_of_explains_a_crash_but_no_stop():
    assert incident(in_a_thread(OOM) + SEGFAULT).kind == "gpu-memory"
    assert incident(in_a_thread(OOM) + cancelled("TIME LIMIT")).kind == "time-limit"
    assert incident(in_a_thread(OTHER) + raised(None, BAD)).text == BAD
