from support import logs
from support.logs import points
from support.reading import three
from trainwatch.parsers.format import Reread
from trainwatch.parsers.formats import FORMATS
from trainwatch.parsers.reader import LogReader


def reread_that_is_asked_for(format, chunks):
    reader = LogReader(format, detect=False)
    try:
        for chunk in chunks:
            reader.feed(chunk)
            reader.preview()
        reader.finish()
    except Reread as request:
        return request
    return None


def test_a_trainers_first_line_after_the_users_own_settles_the_plan_at_once():
    own = "Starting training..., iters: 300\n" + three("warm-up step {step} loss {loss}")
    chunks = [own.encode(), logs.mlx_line(40, 1.0).encode()[:-1]]
    formats = [format for format in FORMATS if format.name == "mlx"]
    while request := reread_that_is_asked_for(formats[-1], chunks):
        formats.append(request.format)
        assert len(formats) < 5
    ingest = logs.ingested(chunks, previews=True, format="mlx")
    assert points(logs.snapshot_of(ingest))[-1] == (40, 1.0)


def test_a_setting_is_kept_when_it_arrives_together_with_the_first_step():
    chunks = [b"lr: 0.1\nstep 1 loss 2.5 lr 0.01\n", b"step 2 loss 2.0 lr 0.02\n"]
    assert logs.snapshot_of(logs.ingested(chunks)).record.settings == {"lr": "0.1"}
