"""The tests of a module are found by its name."""

from pathlib import Path

TESTS = Path(__file__).parent.parent
LAYERS = ("cli", "core", "parsers", "tui")


def test_each_test_file_is_named_after_the_module_at_the_same_path():
    tests = [
        path.relative_to(TESTS) for layer in LAYERS for path in TESTS.glob(f"{layer}/**/test_*.py")
    ]
    modules = {
        test: TESTS.parent / test.with_name(test.name.removeprefix("test_")) for test in tests
    }
    assert tests
    assert [str(test) for test, module in modules.items() if not module.is_file()] == []
