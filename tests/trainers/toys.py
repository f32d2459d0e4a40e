"""Trains a toy model with a real trainer, and records what it saw in `truth.jsonl`.

python toys.py TRAINER [--resume] [--own-metric] [--die-saving]
python toys.py load TRAINER CHECKPOINT
"""

import json
import os
import random
import resource
import signal
import sys
import time
from pathlib import Path

WORDS = [f"w{number}" for number in range(30)]
STEPS, EVERY = 120, 20
#: More than a toy's log, and less than its largest file of weights.
CUT_BYTES = 150_000
#: A score whose name tells no direction, and whose best is not where the loss is lowest.
OWN_SCORES = [0.5, 0.4, 0.1, 0.6, 0.7, 0.8]


def record(kind, step, value):
    with open("truth.jsonl", "a") as file:
        print(json.dumps([kind, step, float(value) if kind != "best" else value]), file=file)


def die_in_the_next_save():
    """The kernel kills a process that writes past this size, so the file is really cut short."""
    if "--die-saving" in sys.argv:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (CUT_BYTES, CUT_BYTES))


def sentences(count, seed):
    rng = random.Random(seed)
    return [
        [WORDS[(start + n) % 30] for n in range(8)] for start in rng.choices(range(30), k=count)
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
        def on_step_end(self, _, state, *__, **___):
            time.sleep(0.03)
            if state.global_step == 3 * EVERY:
                die_in_the_next_save()

    own = {"metric_for_best_model": "wobble", "greater_is_better": False}
    own, scores = own if "--own-metric" in sys.argv else {}, iter(OWN_SCORES)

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
        **own,
    )
    trainer = transformers.Trainer(
        tiny_llama(),
        arguments,
        train_dataset=data(400, 0),
        eval_dataset=data(32, 1),
        callbacks=[Unhurried()],
        compute_metrics=(lambda _: {"wobble": next(scores)}) if own else None,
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
            self.register_buffer("ballast", torch.zeros(CUT_BYTES // 3))

        def training_step(self, batch):
            loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
            self.log("train_loss", loss, prog_bar=True)
            record("train", self.global_step + 1, loss.item())
            return loss

        def validation_step(self, batch):
            loss = torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
            self.log("val_loss", loss, prog_bar=True)
            self.log("val_wobble", OWN_SCORES[self.current_epoch], prog_bar=True)
            record("val", self.global_step, loss.item())
            if self.global_step == 3 * EVERY:
                die_in_the_next_save()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.02)

    def loader(count, seed, size):
        return torch.utils.data.DataLoader(
            torch.utils.data.TensorDataset(*classes(count, seed)), size
        )

    monitor = "val_wobble" if "--own-metric" in sys.argv else "val_loss"
    kept = -1 if "--die-saving" in sys.argv else 2
    saving = ModelCheckpoint("checkpoints", monitor=monitor, save_top_k=kept, verbose=True)
    trainer = lightning.Trainer(
        max_epochs=STEPS // EVERY, callbacks=[saving, TQDMProgressBar()], num_sanity_val_steps=0
    )
    trainer.fit(Model(), loader(8 * EVERY, 0, 8), loader(64, 1, 64))
    record("best", None, saving.best_model_path)


def sb3():
    import gymnasium
    import stable_baselines3
    from stable_baselines3.common import callbacks, monitor

    class Dying(callbacks.BaseCallback):
        def _on_step(self):
            if self.num_timesteps == 3 * 512 - 1:
                die_in_the_next_save()
            return True

    scoring = callbacks.EvalCallback(
        monitor.Monitor(gymnasium.make("CartPole-v1")), eval_freq=512, best_model_save_path="best"
    )
    saving = callbacks.CheckpointCallback(512, "checkpoints")
    model = stable_baselines3.PPO(
        "MlpPolicy",
        "CartPole-v1",
        n_steps=256,
        policy_kwargs={"net_arch": [96, 96]},
        verbose=1,
        seed=0,
    )
    model.learn(8 * 512, callback=[Dying(), saving, scoring])
    record("best score", None, scoring.best_mean_reward)
    record("steps", None, stable_baselines3.PPO.load("best/best_model.zip").num_timesteps)


def load():
    """Loads a checkpoint as its trainer would, and prints its step."""
    trainer, path = sys.argv[2:]
    if trainer == "sb3":
        import stable_baselines3

        print(stable_baselines3.PPO.load(path).num_timesteps)
        return
    import torch

    if trainer == "lightning":
        print(torch.load(path)["global_step"])
        return
    import transformers

    transformers.LlamaForCausalLM.from_pretrained(path)
    torch.load(f"{path}/optimizer.pt")
    print(transformers.TrainerState.load_from_json(f"{path}/trainer_state.json").global_step)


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
