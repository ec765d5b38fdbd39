"""The shortcuts for outputs whose lines repeat lose no prompt, no tag and no line that is not understood."""

import pytest
from support.resaved import readings

FUNCTION = """{bus:02x}:00.0 Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]
\tControl: I/O- Mem+ BusMaster+
\tCapabilities: [60] Express (v2) Endpoint, MSI 00
\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM not supported
\t\tLnkSta:\tSpeed 32GT/s, Width x16
\tCapabilities: [100 v1] Device Serial Number 94-6d-ae-03-00-cd-00-{bus:02x}
\tKernel driver in use: mlx5_core

"""


def listing(buses):
    return "".join(FUNCTION.format(bus=bus) for bus in buses)


def test_a_whole_listing_has_its_first_and_last_line():
    result = readings("$ sudo lspci -vvv\n" + listing(range(40)))
    (reading,) = result.found
    assert (reading.first_line, reading.last_line, result.skipped) == (2, 320, [])
    assert [one.link_status.line for one in reading.data.functions] == list(range(6, 320, 8))


@pytest.mark.parametrize("place", [0, 1, 20, 40])
def test_a_stray_line_is_listed_wherever_it_is(place):
    result = readings(listing(range(place)) + "what is this\n\n" + listing(range(place, 40)))
    assert [line[1:] for line in result.skipped] == [(8 * place + 1, "what is this")]
    assert len(result.found[0].data.functions) == 40


@pytest.mark.parametrize("place", [1, 2, 39])
@pytest.mark.parametrize("mark", ["root@gpu02:~# lspci -vvv\n", f"{'-' * 15}\ngpu02\n{'-' * 15}\n"])
def test_a_late_prompt_or_banner_starts_another_host(place, mark):
    first, second = readings(listing(range(place)) + mark + listing(range(place, 40))).found
    assert (len(first.data.functions), len(second.data.functions)) == (place, 40 - place)
    assert second.host == "gpu02"


def test_ecn_is_read_among_the_files_of_an_adapter():
    text = "mlx5_0/ports/1/state:4: ACTIVE\nmlx5_0/device/net/eth0/ecn/roce_np/enable/3:1\n"
    result = readings(text)
    assert {one.format for one in result.found} == {"sysfs", "ecn"}
    assert not result.skipped
