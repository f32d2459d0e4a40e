"""fastai, spaCy and CatBoost, whose tables and labels the general reader needs help with."""

from __future__ import annotations

import re

from trainwatch.parsers.endings import ends
from trainwatch.parsers.format import Format
from trainwatch.parsers.general.dialect import IGNORED, Dialect
from trainwatch.parsers.general.formats import with_general_reader
from trainwatch.parsers.general.statements import Epochs
from trainwatch.parsers.notes import Setting
from trainwatch.parsers.numerals import COUNT
from trainwatch.parsers.rule import Rule

#: fastai computes its metrics on the validation set, though their names do not say so.
_FASTAI_METRICS = {name: f"val {name}" for name in ("accuracy", "error_rate", "perplexity")}

FASTAI = with_general_reader(
    Format(
        "fastai",
        re.compile(r"epoch +train_loss +valid_loss .*time\s*$"),
        cue="valid_loss",
        rules=(Rule(rf"^Epoch \d+/({COUNT}) : ", lambda m: Epochs(int(m[1]))),),
        samples=("epoch     train_loss  valid_loss  accuracy  time",),
    ),
    # fastai's bars count epochs from 1 and its table from 0, so the bars are ignored.
    Dialect(
        headers=_FASTAI_METRICS, ignored=re.compile(r"^(?:Epoch \d+/\d+ :|Better model found)")
    ),
)
SPACY = with_general_reader(
    Format(
        "spacy",
        re.compile(r"^E +# +LOSS "),
        cue=" LOSS ",
        rules=(
            Rule(r"^E +# +LOSS ", Setting("monitor", "val/score"), cue=" LOSS "),
            Rule(r"Saved pipeline to output directory", ends("finished")),
        ),
        announces_finish=True,
        samples=("E    #       LOSS TOK2VEC  LOSS NER  ENTS_F  SCORE",),
    ),
    Dialect(headers={"#": "global step", "SCORE": "val score"}),
)
CATBOOST = with_general_reader(
    Format(
        "catboost",
        re.compile(r"\d:\slearn: .*\sremaining: "),
        cue="learn: ",
        rules=(
            Rule(r"^bestIteration = \d", ends("finished")),
            Rule(r"\sremaining: 0us", ends("finished", vague=True), cue="remaining: 0us"),
        ),
        samples=(
            "25:\tlearn: 0.5738\ttest: 0.5972\tbest: 0.5972 (25)\ttotal: 532ms\tremaining: 19.9s",
        ),
    ),
    # CatBoost does not name its metric. It is the loss, unless the user asked for another.
    Dialect(
        aliases={
            "learn": "train metric",
            "test": "val metric",
            "total": IGNORED,
            "remaining": IGNORED,
        }
    ),
)
