import pytest

from trainwatch.parsers.structured.credentials import is_credential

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
