import argparse
import codecs
import collections
import json
from pathlib import Path, PurePosixPath

import pytest
import yaml

from support.trackers import observe
from trainwatch.parsers.format import FormatError
from trainwatch.parsers.settings import is_credential, read_settings

SAME = {"optim.lr": "0.001", "layers": "[64, 32]", "amp": "True", "name": "é 1"}
FILES = {
    "config.yaml": "optim:\n  lr: 0.001\nlayers:\n- 64\n- 32\namp: true\nname: é 1\n",
    "wandb/config.yaml": "wandb_version: 1\n_wandb: {value: {t: 1}}\noptim:\n  desc: null\n"
    "  value: {lr: 0.001}\nlayers: {value: [64, 32]}\namp: {value: true}\nname: {value: é 1}\n",
    "overrides.yaml": "- optim.lr=0.001\n- +layers=[64, 32]\n- ++amp=True\n- name=é 1\n",
    "merged.yml": "<<: &base {amp: true, name: x}\nname: é 1\noptim.lr: 0.001\nlayers: [64, 32]\n",
    "params.json": '{"optim": {"lr": 1e-3},\n"layers": [64, 32], "amp": true, "name": "é 1"}',
    "yacs.json": "optim:\n  lr: 0.001\nlayers: [64, 32]\namp: true\nname: é 1\n",
    "job.TOML": 'layers = [64, 32]\namp = true\nname = "é 1"\n[optim]\nlr = 0.001\n',
    "opt.txt": "----- Options -----\n  optim.lr: 0.001  \t[default: 1]\n  layers: [64, 32]\n"
    "  amp: True\n  name: é 1\n----- End -----\n",
    "args.txt": "optim.lr=0.001\nlayers = [64, 32]\namp=True\nname='é 1'\n",
    "flags.txt": "--optim.lr\n0.001\n--amp\n--layers=[64, 32]\n--name é 1\n",
    "namespace.txt": "Namespace(optim.lr=0.001, layers=[64, 32],\n amp=True, name='é 1')\n",
    "repr.txt": "{'optim': {'lr': 0.001}, 'layers': [64, 32], 'amp': True, 'name': 'é 1'}",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_syntax_and_encoding(name, encoding, newline):
    assert read_settings(name, FILES[name].replace("\n", newline).encode(encoding)) == SAME


def test_python_objects_as_pyyaml_writes_them():
    inner = argparse.Namespace(size=(3, 4), root=PurePosixPath("/data/x"), act=json.loads)
    text = yaml.dump(collections.OrderedDict(gamma=0.98, args=inner, none=None))
    assert read_settings("config.yml", text.encode()) == {
        "gamma": "0.98",
        "args.size": "[3, 4]",
        "args.root": "/data/x",
        "args.act": "json.loads",
        "none": "None",
    }


def test_nothing_is_executed():
    read_settings("a.yaml", b"x: !!python/object/apply:os.mkdir [made]\n")
    read_settings("args.txt", b"Namespace(x=__import__('os').mkdir('made'))")
    assert not Path("made").exists()


def test_a_namespace_with_any_reprs():
    text = b"Namespace(f=<function f at 0x1>, device=device(type='cuda', index=0), s='a, b=)')"
    assert read_settings("args.txt", text) == {
        "f": "<function f at 0x1>",
        "device": "device(type='cuda', index=0)",
        "s": "a, b=)",
    }


def test_mappings_in_lists_have_names_and_text_is_safe_to_show():
    text = b'loggers: [{api_key: k}]\nnote: "a\\e[31m\\nb"\nloop: &x [*x]'
    assert read_settings("a.yaml", text) == {
        "loggers.0.api_key": "k",
        "note": "a b",
        "loop": "[...]",
    }


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, b"{}\n", b"[]\n", b"# nothing\n"])
def test_an_empty_file_has_no_settings(data):
    assert read_settings("hparams.yaml", data) == {}


def bomb(level):
    return "a0: &a0 {x: 1}\n" + "".join(level(n).replace("P", f"*a{n - 1}") for n in range(1, 60))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "a: 1\nb: [\n", "YAML at line 3"),
        ("a.yaml", "a: *b", r"alias \*b"),
        ("a.yaml", "a: \x01", "not valid YAML"),
        ("a.yaml", "- 1\n- 2\n", "a list"),
        ("a.yaml", "[" * 100_000, "nest"),
        ("a.yaml", "a: " + "[" * 70 + "]" * 70, "nested"),
        ("a.yaml", bomb("a{0}: &a{0} [P, P, P]\n".format), "too many"),
        ("a.yaml", bomb("a{0}: &a{0} {{x: P, y: P}}\n".format), "too many"),
        ("a.json", '{"a": 1,\n', "JSON at line 2"),
        ("a.json", '{"a":' * 100_000, "nested"),
        ("a.toml", "a = ", "not valid TOML"),
        ("a.toml", "a = " + "[" * 100_000, "nested"),
        ("a.toml", "a." * 100_000 + "a = 1", "nested"),
        ("args.txt", "Namespace(a=1, b=[", "no line"),
        ("args.txt", "Namespace(" + "'\\" * 100_000, "no line"),
        ("args.txt", "abcde\0\1", "binary"),
        ("args.txt", "a=1\n" * 2_000_000, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gives_the_cause(name, text, cause):
    with pytest.raises(FormatError, match=cause):
        read_settings(name, text.encode())


RANDOM = "a1B2c3D4" * 5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "abc") for name in ("hub_token", "WANDB_API_KEY", "db.password", "clientSecret")),
        *((name, "abc") for name in ("aws_access_key_id", "secrets.x", "slack_webhook_url")),
        ("use_auth_token", RANDOM),
        ("token", RANDOM),
        ("wandb.key", "0f" * 20),
        ("my_key", RANDOM),
        ("password", "1234"),
        ("x", "hf_" + RANDOM),
        ("x", "sk-" + RANDOM),
        ("storage", "postgresql://me:hunter2@db.example/optuna"),
        ("notify", "https://hooks.slack.com/services/T0/B0/abc"),
        ("data", "https://store.example/x.tar?sv=1&sig=abcdefgh"),
        ("command", "train.py --lr 0.1 --api-key abc"),
        ("env", "{'LR': 1, 'DB_PASSWORD': 'abc'}"),
    ],
)
def test_credentials(name, value):
    assert is_credential(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_tokens", "4096"),
        ("tokenizer", "meta-llama/Llama-3.1-8B"),
        ("eos_token", "</s>"),
        ("pad_token", "<|reserved_special_token_250|>"),
        ("pad_token_id", "128004"),
        ("key_dim", "64"),
        ("metric_key", "val/top5_accuracy_epoch"),
        ("input_key", "observation.images.camera1"),
        ("num_key_value_heads", "8"),
        ("git_commit", "0f" * 20),
        ("cache_key", "0f" * 20),
        ("hub_token", "<HUB_TOKEN>"),
        ("hub_token", "None"),
        ("use_auth_token", "True"),
        ("api_key", "${oc.env:API_KEY}"),
        ("password_file", "/etc/x"),
        ("forward_pass", "fused"),
        ("model", "sk-learn-logistic-regression-baseline-2"),
        ("dist_url", "tcp://node1:29500"),
        ("repo", "ssh://git@code.example/x.git"),
        ("command", "train.py --max-tokens 4096 --eos_token=x"),
    ],
)
def test_what_only_sounds_like_a_credential(name, value):
    assert not is_credential(name, value)


def test_a_trainers_state_keeps_every_digit():
    state = {"best_metric": 0.123456789, "max_steps": 12345678, "log_history": []}
    settings = observe(json.dumps(state).encode()).run.settings
    assert settings == {"best_metric": "0.123456789", "max_steps": "12345678"}
