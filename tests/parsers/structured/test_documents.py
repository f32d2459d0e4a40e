from trainwatch.parsers.settings import read_settings


def test_mappings_in_lists_have_names_and_text_is_safe_to_show():
    text = b'loggers: [{api_key: k}]\nnote: "a\\e[31m\\nb"\nloop: &x [*x]'
    assert read_settings("a.yaml", text) == {
        "loggers.0.api_key": "k",
        "note": "a b",
        "loop": "[...]",
    }
