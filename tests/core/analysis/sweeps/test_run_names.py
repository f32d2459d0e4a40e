from trainwatch.core.analysis.sweeps import run_names


def test_settings_in_names():
    assert run_names.settings_in("lr3e-3_depth_6_16shots") == {
        "lr": "3e-3",
        "depth": "6",
        "shots": "16",
    }
    assert run_names.settings_in("lr=0.1,opt=adam") == {"lr": "0.1", "opt": "adam"}
