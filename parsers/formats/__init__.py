"""The known formats."""

from __future__ import annotations

from trainwatch.parsers.formats.deepspeed import DEEPSPEED
from trainwatch.parsers.formats.fairseq import FAIRSEQ
from trainwatch.parsers.formats.huggingface import HUGGINGFACE
from trainwatch.parsers.formats.keras import KERAS
from trainwatch.parsers.formats.lightning import LIGHTNING, NEMO
from trainwatch.parsers.formats.marian import MARIAN
from trainwatch.parsers.formats.megatron import MEGATRON
from trainwatch.parsers.formats.mlx import MLX
from trainwatch.parsers.formats.nanogpt import NANOGPT
from trainwatch.parsers.formats.plain import CSV, GENERIC, JSONL
from trainwatch.parsers.formats.stable_baselines import STABLE_BASELINES
from trainwatch.parsers.formats.tokencount import TOKENCOUNT
from trainwatch.parsers.formats.torchtitan import TORCHTITAN
from trainwatch.parsers.formats.vision import DETECTRON2, MMENGINE, TIMM
from trainwatch.parsers.general.formats import with_user_lines
from trainwatch.parsers.structured.json_history import JSON_HISTORY
from trainwatch.parsers.structured.tensorboard import TENSORBOARD
from trainwatch.parsers.structured.timelog import TIMELOG
from trainwatch.parsers.structured.tracker_lines import MLFLOW, TRACKIO
from trainwatch.parsers.structured.trainer_state import TRAINER_STATE
from trainwatch.parsers.structured.wandb import WANDB

__all__ = ["FORMATS", "GENERIC"]

#: A log is of the first format here that claims it. So a trainer comes before the libraries whose
#: lines also appear in its log, and the general reader comes last.
FORMATS = (
    TENSORBOARD,
    WANDB,
    MLFLOW,
    TRACKIO,
    TIMELOG,
    TRAINER_STATE,
    JSON_HISTORY,
    with_user_lines(MEGATRON),
    with_user_lines(MARIAN),
    with_user_lines(MLX),
    with_user_lines(HUGGINGFACE),
    NEMO,
    LIGHTNING,
    TORCHTITAN,
    FAIRSEQ,
    NANOGPT,
    MMENGINE,
    DETECTRON2,
    TIMM,
    KERAS,
    STABLE_BASELINES,
    TOKENCOUNT,
    with_user_lines(DEEPSPEED),
    CSV,
    JSONL,
    GENERIC,
)
