from support.logs import megatron_line, points, run_of


def test_memory_reports_that_share_a_line():
    report = (
        "[Rank {}] (after 10 iterations) memory (MB) | allocated: {} | max allocated: {} | "
        "reserved: 9.0 | max reserved: 9.0"
    )
    bridge = (
        "[Rank 7] (after 10 iterations) memory (GB) | mem-allocated-gigabytes: 0.001 | "
        "mem-max-allocated-gigabytes: 0.002\n"
    )
    run = run_of(
        megatron_line(10) + report.format(3, 2.0, 5.0) + report.format(0, 4.0, 4.5) + "\n" + bridge
    )
    assert [(rank.rank, rank.peak) for rank in run.memory] == [
        (0, 4.5 * 2**20),
        (3, 5 * 2**20),
        (7, 2e6),
    ]
    assert points(run, "memory/peak_bytes") == [(10, 5 * 2**20)]
