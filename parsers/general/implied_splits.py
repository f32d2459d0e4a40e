"""Recognises scores that are held out although their line names no split.

Scripts seldom compute mAP or BLEU on training data without saying so, and seldom keep the best
value so far of a training score. So such scores are taken for validation. This does not apply if
the log also prints the same score with the name of a held-out split.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from trainwatch.parsers import metrics
from trainwatch.parsers.batch import Batch
from trainwatch.parsers.general.family import Family
from trainwatch.parsers.general.planning.survey import RECURRING, Families
from trainwatch.parsers.notes import BestSoFar


def _word_of(family: Family) -> str:
    """Return the main word of the metric that a family is named after."""
    return metrics.main_word_of(family.name.rpartition(":")[0])


class ScoreEvidence(NamedTuple):
    """What a log has shown about its scores, each known by its main word, such as `acc`."""

    #: The scores of which the log prints a best value so far.
    with_a_best: frozenset[str] = frozenset()
    #: The scores that the log also prints with the name of a held-out split.
    named_held_out: frozenset[str] = frozenset()

    def implies_held_out(self, family: Family) -> bool:
        if (family.split and not family.split_is_guessed) or family.is_trusted or family.redrawn:
            return False
        word = _word_of(family)
        is_likely = word in self.with_a_best or metrics.is_evaluation_score(word)
        return is_likely and word not in self.named_held_out

    def after_notes(self, batch: Batch) -> ScoreEvidence:
        words = {metrics.main_word_of(note.label) for _, note in batch.notes_of(BestSoFar)}
        scores = {word for word in words if word and not metrics.main_word_is_loss(word)}
        return self._replace(with_a_best=self.with_a_best | scores)

    def after_survey(self, families: Families) -> ScoreEvidence:
        """Add the held-out scores of families that recur. One final test shows nothing."""
        words = {
            metrics.main_word_of(name)
            for family, stats in families.items()
            if stats.rows >= RECURRING and not family.split_is_guessed
            for name in stats.series
            if name.startswith(("val/", "test/")) and metrics.is_result(name)
        }
        return self._replace(named_held_out=self.named_held_out | words)

    def agrees_with(self, other: ScoreEvidence, families: Iterable[Family]) -> bool:
        """Whether both give each of the families the same split."""
        return self == other or all(
            self.implies_held_out(f) == other.implies_held_out(f) for f in families
        )
