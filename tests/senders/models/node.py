"""Calls the SDKs that exist only for Node, in one process started on first use."""

import atexit
import json
import subprocess
from functools import cache

from harness import BINARY, ROOT

SCRIPT = ROOT / "tests/senders/node/sdks.mjs"
PACKAGES = BINARY.parent.parent / "node"


@cache
def process():
    # Evaluated text finds its packages from the working folder, where tests/run installs them.
    command = ["node", "--input-type=module", "--eval", SCRIPT.read_text()]
    node = subprocess.Popen(
        command, cwd=PACKAGES, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    )
    atexit.register(node.communicate)
    return node


def call(name, *args):
    print(json.dumps([name, *args]), file=process().stdin, flush=True)
    return json.loads(process().stdout.readline())


def verify(sdk, secret, delivery):
    headers = {name.lower(): value for name, value in delivery.headers.items()}
    return call(f"{sdk}_verify", secret, delivery.text, headers)
