import json

from tensorboardX.summary import hparams

from support.event_files import event_file
from support.trackers import observe


def texts(by_tag):
    data = event_file(lambda writer: [writer.add_text(*pair) for pair in by_tag.items()])
    assert observe(data, 11).everything == observe(data).everything
    return observe(data).run.settings


def test_the_arguments_of_hugging_face():
    found = {"args": json.dumps({"lr": 1e-5, "fsdp": {"on": False}}), "model_config": '{"a": 1}'}
    assert texts(found) == {"lr": "1e-05", "fsdp.on": "False"}


def test_the_table_of_cleanrl():
    table = "|param|value|\n|-|-|\n|seed|1|\n|env_id|CartPole-v1|"
    assert texts({"hyperparameters": table}) == {"seed": "1", "env_id": "CartPole-v1"}


def test_the_arguments_of_megatron():
    arguments = {f"adam_beta{n}": str(n) for n in range(20)} | {"train_iters": "100"}
    assert texts(arguments) == arguments


def test_generated_texts_are_no_settings():
    assert texts({"generated": "lr: 1", **{f"sample_{n}": "Once" for n in range(20)}}) == {}


def test_the_hparams_plugin():
    summaries = hparams({"lr": 0.1, "batch": 32, "optim": "adam"}, {"hp_metric": -1})
    data = event_file(lambda writer: [writer.file_writer.add_summary(each) for each in summaries])
    assert observe(data).run.settings == {"lr": "0.1", "batch": "32", "optim": "adam"}
