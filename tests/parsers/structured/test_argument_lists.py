from trainwatch.parsers.settings import read_settings


def test_a_namespace_with_any_reprs():
    text = b"Namespace(f=<function f at 0x1>, device=device(type='cuda', index=0), s='a, b=)')"
    assert read_settings("args.txt", text) == {
        "f": "<function f at 0x1>",
        "device": "device(type='cuda', index=0)",
        "s": "a, b=)",
    }
