"""The known formats, one module each."""

from __future__ import annotations

from trainwatch.parsers.format import Format
from trainwatch.parsers.formats.deepspeed import DEEPSPEED
from trainwatch.parsers.formats.huggingface import HUGGINGFACE
from trainwatch.parsers.formats.marian import MARIAN
from trainwatch.parsers.formats.megatron import MEGATRON
from trainwatch.parsers.formats.mlx import MLX
from trainwatch.parsers.formats.tokencount import TOKENCOUNT
from trainwatch.parsers.structured.tensorboard import TENSORBOARD
from trainwatch.parsers.structured.timelog import TIMELOG

#: A trainer comes before the libraries whose lines also appear in its log.
FORMATS = (TENSORBOARD, TIMELOG, MEGATRON, MARIAN, MLX, HUGGINGFACE, TOKENCOUNT, DEEPSPEED)

#: For a log that no format has claimed: only its ending is read.
UNKNOWN = Format("unknown")
