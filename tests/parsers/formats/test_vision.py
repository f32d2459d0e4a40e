from support.logs import points, run_of


def test_darknets_loss_is_its_first_number_and_a_layers_nan_is_no_point():
    layer = "Region 82 Avg IOU: -nan, Class: -nan, Obj: -nan, No Obj: 0.004, count: 0\n"
    line = "{}: {}, 701.2 avg, 0.000010 rate, 0.190143 seconds, 768 images\n"
    losses = [(1, 640.5), (2, 600.25), (3, 580.0)]
    run = run_of("".join(layer + line.format(*point) for point in losses))
    assert (run.reading.format.name, points(run), run.diverged) == ("darknet", losses, False)
