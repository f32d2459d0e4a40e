"""Trains a toy model with a real trainer, and records what it saw in `truth.jsonl`.

python toys.py TRAINER [--resume]
"""

import json
import os
import random
import sys
import time
from pathlib import Path

WORDS = [f"w{number}" for number in range(30)]
STEPS, EVERY = 120, 20


def record(kind, step, value):
    with open("truth.jsonl", "a") as file:
        print(json.dumps([kind, step, float(value) if kind != "best" else value]), file=file)


def sentences(count, seed):
    dice = random.Random(seed)
    return [
        [WORDS[(start + n) % 30] for n in range(8)] for start in dice.choices(range(30), k=count)
    ]


def classes(count, seed):
    import torch

    inputs = torch.randn(count, 8, generator=torch.Generator().manual_seed(seed))
    return inputs, (inputs[:, :3].sum(1) > 0).long()


def tiny_llama():
    import transformers

    transformers.set_seed(0)
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=34, **sizes))


def huggingface():
    import transformers

    def data(count, seed):
        ids = ([WORDS.index(word) for word in sentence] for sentence in sentences(count, seed))
        return [{"input_ids": row, "labels": row} for row in ids]

    class Unhurried(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            time.sleep(0.03)

    arguments = transformers.TrainingArguments(
        "output",
        max_steps=STEPS,
        logging_steps=5,
        eval_strategy="steps",
        eval_steps=EVERY,
        save_steps=EVERY,
        learning_rate=3e-3,
        load_best_model_at_end=True,
        report_to="none",
        use_cpu=True,
    )
    trainer = transformers.Trainer(
        tiny_llama(),
        arguments,
        train_dataset=data(400, 0),
        eval_dataset=data(32, 1),
        callbacks=[Unhurried()],
    )
    trainer.train(resume_from_checkpoint="--resume" in sys.argv or None)
    for entry in trainer.state.log_history:
        for key, kind in (("loss", "train"), ("eval_loss", "val")):
            if key in entry:
                record(kind, entry["step"], entry[key])
    record("best", None, trainer.state.best_model_checkpoint)


def lightning():
    import lightning
    import torch
    from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(8, 2)

        def training_step(self, batch):
            loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
            self.log("train_loss", loss, prog_bar=True)
            record("train", self.global_step + 1, loss.item())
            return loss

        def validation_step(self, batch):
            loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
            self.log("val_loss", loss, prog_bar=True)
            record("val", self.global_step, loss.item())

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.02)

    def loader(count, seed, size):
        return torch.utils.data.DataLoader(
            torch.utils.data.TensorDataset(*classes(count, seed)), size
        )

    saving = ModelCheckpoint("checkpoints", monitor="val_loss", save_top_k=2, verbose=True)
    trainer = lightning.Trainer(
        max_epochs=STEPS // EVERY, callbacks=[saving, TQDMProgressBar()], num_sanity_val_steps=0
    )
    trainer.fit(Model(), loader(8 * EVERY, 0, 8), loader(64, 1, 64))
    record("best", None, saving.best_model_path)


def keras():
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    model = keras.Sequential([keras.Input((8,)), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy")
    saving = keras.callbacks.ModelCheckpoint(
        "checkpoints/epoch-{epoch:02d}.keras", save_best_only=True, verbose=1
    )
    history = model.fit(
        *classes(8 * EVERY, 0),
        8,
        STEPS // EVERY,
        callbacks=[saving],
        validation_data=classes(64, 1),
    ).history
    for epoch, (loss, score) in enumerate(
        zip(history["loss"], history["val_loss"], strict=True), 1
    ):
        record("train", epoch * EVERY, loss)
        record("val", epoch * EVERY, score)
    record("best", None, str(max(Path("checkpoints").iterdir())))


def mlx():
    os.environ["MLX_DISABLE_COMPILE"] = "1"
    import tokenizers
    import transformers
    from mlx_lm import lora

    vocabulary = {word: number for number, word in enumerate([*WORDS, "<unk>", "</s>"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="</s>"
    ).save_pretrained("model")
    tiny_llama().save_pretrained("model")
    Path("data").mkdir()
    for seed, name in enumerate(("train", "valid")):
        lines = (json.dumps({"text": " ".join(sentence)}) for sentence in sentences(64, seed))
        Path(f"data/{name}.jsonl").write_text("\n".join(lines))
    scores = {}

    class Recording:
        def on_train_loss_report(self, report):
            record("train", report["iteration"], report["train_loss"])

        def on_val_loss_report(self, report):
            # The callback counts the updates done; the log names the one about to be done.
            scores[report["iteration"] + 1] = report["val_loss"]
            record("val", report["iteration"] + 1, report["val_loss"])

    lora.get_reporting_callbacks = lambda *_, **__: Recording()
    sys.argv[1:] = (
        f"--model model --data data --train --iters {STEPS} --num-layers 2 --learning-rate 2e-3"
        f" --steps-per-eval {EVERY} --save-every {EVERY} --val-batches 2"
    ).split()
    lora.main()
    record("best", None, f"adapters/{min(scores, key=scores.get):07d}_adapters.safetensors")


def marian():
    import subprocess

    import yaml

    for seed, name in enumerate(("train", "valid")):
        Path(f"{name}.txt").write_text("".join(" ".join(s) + "\n" for s in sentences(400, seed)))
    Path("vocab.yml").write_text(
        "".join(f'"{word}": {n}\n' for n, word in enumerate(["</s>", "<unk>", *WORDS]))
    )
    Path("model").mkdir()
    options = (
        "--cpu-threads 1 --type transformer --model model/model.npz --train-sets train.txt "
        "train.txt"
        " --valid-sets valid.txt valid.txt --vocabs vocab.yml vocab.yml --dim-emb 16 "
        "--transformer-dim-ffn 16"
        " --transformer-heads 2 --enc-depth 1 --dec-depth 1 --mini-batch 16 --learn-rate 0.01 "
        "--workspace 64"
        f" --after {STEPS}u --disp-freq 10 --valid-freq {EVERY} --save-freq {EVERY} "
        "--valid-metrics ce-mean-words"
    )
    subprocess.run(
        [Path(sys.executable).with_name("pymarian"), "train", *options.split()], check=True
    )
    progress = yaml.safe_load(Path("model/model.npz.progress.yml").read_text())
    record("steps", None, progress["batches"])
    record("best score", None, progress["validators"]["ce-mean-words"]["last-best"])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
