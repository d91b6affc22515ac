#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run tests against a listener with the kernel's YNL library, and print each record as JSON.

usage: PYTHONPATH=LINUX/tools/net/ynl example.py SPEC ADDRESS PARAMS...
where each PARAMS is like '{"test": "ping", "size": 4096, "iters": 100}'
"""

import ipaddress
import json
import sys
import time
from typing import Any

from lib import NlError, YnlFamily  # type: ignore[import]


def next_record(ynl: Any, session: int) -> Any:
    while "record" not in (reply := ynl.results({"id": session})):
        time.sleep(0.1)
    print(json.dumps(reply, default=list), flush=True)
    return reply


def main(spec: str, address: str, *runs: str) -> int:
    ynl = YnlFamily(spec, schema="")
    peer = {
        "peer-addr": ipaddress.ip_address(address).packed,
        "port": ynl.consts["default-port"]["value"],
    }
    session = ynl.connect(peer)["id"]
    record = next_record(ynl, session)
    for params in runs:
        if "fault" in record:
            return 1
        ynl.start({"id": session, "params": json.loads(params)})
        record = next_record(ynl, session)
    if "fault" in record:
        return 1
    ynl.close({"id": session})
    return 1 if "fault" in next_record(ynl, session) else 0


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
    except NlError as error:
        sys.exit(str(error))
