# SPDX-License-Identifier: GPL-2.0
"""Faults at seeded moments of every workload, at either end. soak/faults.py has the rules."""

import itertools
import time
from random import Random

from soak.faults import WEIGHTS, PowerCut
from soak.rounds import Rounds
from soak.workloads import workloads
from vm.testing import SECONDS, SEED, SOAK, test

MOST_WRONG = 20


def shuffled_for_ever(items, random):
    while True:
        yield from random.sample(items, len(items))


def play(lab, faults, random):
    """Play @faults, which are pairs of a kind and a victim; in a soak, until its time is up.

    A soak also goes on after a wrong report, to list them all.
    """
    rounds = Rounds(lab, deadlines=SOAK or not lab.debug)
    end = time.monotonic() + SECONDS
    wrong = 0
    loads = shuffled_for_ever(workloads(lab.iwarp), random)
    for (kind, host), workload in zip(faults, loads, strict=False):
        try:
            rounds.play(kind, workload, host, Random(random.random()))
        except AssertionError as error:
            wrong += 1
            if not SOAK or wrong == MOST_WRONG:
                raise
            print(f"  # wrong: {kind.name} at the {host.name}: {' '.join(str(error).split())}")
            rounds.recover(workload)
        if SOAK and time.monotonic() > end:
            break
    print(f"  # {rounds.tally}".replace("\n", "\n  "))
    assert not wrong, f"{wrong} faults were not handled as they should be"
    assert rounds.tally.kinds.total() > rounds.tally.missed


@test(on="debug-rxe 6.12-siw", soak="debug 6.12")
def random_faults(lab):
    """The short form has one fault of each kind."""
    random = Random(f"{SEED} {lab.setup.name}")
    if SOAK:
        kinds = [kind for kind, weight in WEIGHTS.items() for _ in range(weight)]
        play(lab, shuffled_for_ever(list(itertools.product(kinds, lab.hosts)), random), random)
    else:
        play(lab, [(kind, random.choice(lab.hosts)) for kind in WEIGHTS], random)


@test(on="", soak="debug 6.12")
def power_cuts(lab):
    """One guest survives them all, so that a leak there is seen. The seed says which."""
    random = Random(f"{SEED} {lab.setup.name}")
    play(lab, itertools.repeat((PowerCut, lab.hosts[(SEED + lab.iwarp) % 2])), random)
