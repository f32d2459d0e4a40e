import pytest

from support.logs import points, run_of
from support.reading import LOSSES


@pytest.mark.parametrize(
    "text",
    [
        "step,loss\n10,2.5\n20,1.5\n30,1.25",
        "\ufeffMy run\r\n\r\nstep ; loss\r\n10 ; 2,5\r\n20 ; 1,5\r\n30 ; 1,250\r\n",
        'step\tloss\tnote\n10\t2.5\t"a, b"\n20\t1.5\t\n\t\t\n30\t1.25\tc\n',
        "step\tloss\tx\n10\t2.5\t1\nsaved at step 10: 9.0\t0.0\t0.0\n20\t1.5\t1\n30\t1.25\t1\n",
        '"step","loss"\n"10","2.5"\n"20","1.5"\n"30","1.25"\n',
        "step,loss,val_loss\n10,2.5,\n10,,3.0\nval_loss,loss,step\n,1.5,20\n,1.25,30\n",
    ],
)
def test_delimited_files(text):
    run = run_of(text)
    assert (run.reading.format.name, points(run)) == ("csv", LOSSES)
