import argparse
import collections
import json
from pathlib import PurePosixPath

import yaml

from trainwatch.parsers.settings import read_settings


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
