# SPDX-License-Identifier: GPL-2.0
"""A standing listener and its clients' host do not grow, however many sessions they see."""

import time
from random import Random
from statistics import median

from soak.rig import Rig, documents, outcome
from soak.workloads import workloads
from vm.testing import SECONDS, SEED, test

SAMPLES = 40
AT_ONCE = 3
# KiB. KASAN's quarantine, which holds freed memory, swings by some megabytes.
SLACK = {True: 8192, False: 2048}


def kernel_kib(host):
    """All that is neither free, nor a process's, nor a cache that can be dropped."""
    lines = host.run("cat /proc/meminfo").stdout.splitlines()
    kib = {line.split(":")[0]: int(line.split()[1]) for line in lines}
    zones = host.run("cat /proc/zoneinfo").stdout.split()
    per_cpu_pages = sum(int(zones[at + 1]) for at, word in enumerate(zones) if word == "count:")
    others = sum(
        kib[name] for name in ("MemFree", "Buffers", "Cached", "AnonPages", "KReclaimable")
    )
    return kib["MemTotal"] - others - 4 * per_cpu_pages


def mix(rig, random):
    """A few sessions at once, and then one of a stock protocol. Returns how many."""
    native = [workload for workload in workloads(rig.lab.iwarp) if not workload.stock]
    stock = [workload for workload in workloads(rig.lab.iwarp) if workload.stock]
    server = rig.listen(native[0])
    for client in [rig.connect(each, "--timeout 30") for each in random.sample(native, AT_ONCE)]:
        assert outcome(documents(client.wait())[0]) == "pass", client
    server.take()
    rig.serve(random.choice(stock))
    rig.forget()
    return AT_ONCE + 1


@test(on="", soak="debug-rxe 6.12-siw")
def kernel_memory_stays_flat(lab):
    rig, random = Rig(lab), Random(SEED)
    start, sessions, samples = time.monotonic(), 0, []
    for sample in range(1, SAMPLES + 1):
        while time.monotonic() < start + SECONDS * sample / SAMPLES:
            sessions += mix(rig, random)
        samples.append([kernel_kib(host) for host in lab.hosts])

    tenth = SAMPLES // 10
    grown = {}
    for host, series in zip(lab.hosts, zip(*samples, strict=True), strict=True):
        levels = [round(median(series[at : at + tenth])) for at in range(tenth, SAMPLES, tenth)]
        print(f"  # {host.name}, KiB in each tenth but the first: {' '.join(map(str, levels))}")
        grown[host.name] = max(levels) - levels[0]
    print(f"  # {sessions} sessions")
    assert max(grown.values()) < SLACK[lab.debug], f"grew by {grown} KiB"
