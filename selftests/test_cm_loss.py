# SPDX-License-Identifier: GPL-2.0
"""The CM's first retry comes within the default timeout, so one lost packet fails nothing."""

from vm.testing import test

REQ, SIDR_REP = 0x10, 0x18
ATTRIBUTE = slice(36, 38)  # behind the BTH, the DETH and 16 bytes of the MAD


def lose_first(lab, to, attribute):
    lost = []

    def rule(frame):
        is_cm = frame.is_roce and frame.opcode is None
        if lost or not is_cm or int.from_bytes(frame.payload[ATTRIBUTE], "big") != attribute:
            return [frame]
        lost.append(frame)
        return []

    lab.relay(to, rule)
    return lost


@test(on="6.1-rxe")
def a_lost_request_is_repeated_in_time(lab):
    lab.listen()
    lost = lose_first(lab, lab.server, REQ)
    assert lab.run("ping -n 2").row["ops"] == 2 and lost


@test(on="6.12-rxe")
def a_lost_sidr_reply_is_repeated(lab):
    lab.listen()
    lost = lose_first(lab, lab.client, SIDR_REP)
    assert lab.run("ping -c ud -n 2").row["ops"] == 2 and lost
