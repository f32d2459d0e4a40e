import codecs
from pathlib import Path

import pytest

from trainwatch.parsers.format import FormatError
from trainwatch.parsers.settings import read_settings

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
def test_every_syntax_and_encoding(name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        for newline in ("\n", "\r\n"):
            data = FILES[name].replace("\n", newline).encode(encoding)
            assert read_settings(name, data) == SAME, (encoding, newline)


def test_nothing_is_executed():
    read_settings("a.yaml", b"x: !!python/object/apply:os.mkdir [made]\n")
    read_settings("args.txt", b"Namespace(x=__import__('os').mkdir('made'))")
    assert not Path("made").exists()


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
