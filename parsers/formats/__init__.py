"""The known formats, in the order in which they are tried.

A module here describes what a trainer prints: a signature that identifies its log, a way to find
the numbers in a line, and rules for rare lines such as saves. Most pass a `Dialect` to the general
reader. Megatron, DeepSpeed, Marian, MLX, Hugging Face, Stable-Baselines3 and token counting read
their lines themselves.

Invariants:

- A signature and a `records` function see a line's shape, not its digits. They say where each
  number stands, and never read its value. Rules see the real line.
- An assembler gives the same result wherever the log is cut into batches.
- No format matches the `samples` of another.
"""

from __future__ import annotations

from trainwatch.parsers.formats.deepspeed import DEEPSPEED
from trainwatch.parsers.formats.fairseq import FAIRSEQ
from trainwatch.parsers.formats.huggingface import HUGGINGFACE
from trainwatch.parsers.formats.keras import KERAS
from trainwatch.parsers.formats.language_models import COMPOSER, LEVANTER, LITGPT, TORCHTUNE, XTUNER
from trainwatch.parsers.formats.lightning import LIGHTNING, NEMO
from trainwatch.parsers.formats.marian import MARIAN
from trainwatch.parsers.formats.megatron import MEGATRON
from trainwatch.parsers.formats.mlperf import MLPERF
from trainwatch.parsers.formats.mlx import MLX
from trainwatch.parsers.formats.nanogpt import NANOGPT
from trainwatch.parsers.formats.plain import CSV, GENERIC, JSONL
from trainwatch.parsers.formats.robots_and_games import LEROBOT, RL_GAMES
from trainwatch.parsers.formats.sciences import ESPNET, MACE, NNUNET, PADDLE, STYLEGAN, VITS
from trainwatch.parsers.formats.stable_baselines import STABLE_BASELINES
from trainwatch.parsers.formats.tokencount import TOKENCOUNT
from trainwatch.parsers.formats.toolkits import CATBOOST, FASTAI, SPACY
from trainwatch.parsers.formats.torchtitan import TORCHTITAN
from trainwatch.parsers.formats.ultralytics import ULTRALYTICS
from trainwatch.parsers.formats.vision import DARKNET, DETECTRON2, MMENGINE, TIMM
from trainwatch.parsers.general.formats import with_user_lines
from trainwatch.parsers.structured.json_history import JSON_HISTORY
from trainwatch.parsers.structured.tensorboard import TENSORBOARD
from trainwatch.parsers.structured.timelog import TIMELOG
from trainwatch.parsers.structured.tracker_lines import MLFLOW, TRACKIO
from trainwatch.parsers.structured.trainer_state import TRAINER_STATE
from trainwatch.parsers.structured.wandb import WANDB

__all__ = ["FORMATS", "GENERIC"]

#: Add a new format here. A log has the first format whose signature is found in it.
TRAINERS = (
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
    DARKNET,
    KERAS,
    STABLE_BASELINES,
    ULTRALYTICS,
    *(COMPOSER, LEVANTER, LITGPT, TORCHTUNE, XTUNER),
    *(LEROBOT, RL_GAMES),
    *(ESPNET, MACE, NNUNET, PADDLE, STYLEGAN, VITS),
    *(CATBOOST, FASTAI, SPACY),
)
_DOCUMENTS = (TENSORBOARD, WANDB, MLFLOW, TRACKIO, TIMELOG, TRAINER_STATE, JSON_HISTORY)
#: These are tried only if no trainer matches. DeepSpeed and MLPerf are among them because their
#: lines also appear in the logs of other trainers.
_FALLBACKS = (with_user_lines(DEEPSPEED), MLPERF, CSV, JSONL, TOKENCOUNT, GENERIC)

FORMATS = (*_DOCUMENTS, *TRAINERS, *_FALLBACKS)
