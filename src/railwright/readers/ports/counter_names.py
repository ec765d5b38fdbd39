"""One name for each InfiniBand counter, perfquery's, and the width at which it sticks."""

import re
from functools import lru_cache

from railwright.records.ports import Counter

# In the plain PortCounters attribute and its two detail attributes. The extended one has 64 bits throughout.
_NAMES_BY_BITS = {
    4: "LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors",
    8: "LinkErrorRecoveryCounter LinkDownedCounter PortXmitConstraintErrors PortRcvConstraintErrors",
    16: "SymbolErrorCounter PortRcvErrors PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors "
    "PortXmitDiscards VL15Dropped QP1Dropped PortLocalPhysicalErrors PortMalformedPktErrors "
    "PortBufferOverrunErrors PortDLIDMappingErrors PortVLMappingErrors PortLoopingErrors "
    "PortInactiveDiscards PortNeighborMTUDiscards PortSwLifetimeLimitDiscards PortSwHOQLifetimeLimitDiscards",
    32: "PortXmitData PortRcvData PortXmitPkts PortRcvPkts PortXmitWait",
    64: "PortUnicastXmitPkts PortUnicastRcvPkts PortMulticastXmitPkts PortMulticastRcvPkts",
}
NARROW_BITS = {name: bits for bits, names in _NAMES_BY_BITS.items() for name in names.split()}

_AFFIXES = re.compile(r"^port|(?:s|counters?)?(?:extended|ext|64)?$")


def _stem(name: str) -> str:
    return _AFFIXES.sub("", re.sub(r"[\W_]", "", name.lower()).replace("packet", "pkt"))


_BY_STEM = {_stem(name): name for name in NARROW_BITS} | {
    "linkdown": "LinkDownedCounter",
    "excessivebuffererror": "ExcessiveBufferOverrunErrors",
    "excbufoverrunerror": "ExcessiveBufferOverrunErrors",
    "linkintegrityerror": "LocalLinkIntegrityErrors",
    "linkrecover": "LinkErrorRecoveryCounter",
    "rcvremotephyserror": "PortRcvRemotePhysicalErrors",
    "rcvswrelayerror": "PortRcvSwitchRelayErrors",
    "xmtdiscard": "PortXmitDiscards",
    "xmtconstrainterror": "PortXmitConstraintErrors",
    "xmtdata": "PortXmitData",
    "xmtpkt": "PortXmitPkts",
}


@lru_cache(maxsize=1024)
def canonical_counter(name: str) -> str:
    """`SymbolErrorCounter` for `symbol_error`, `SymbolErrorCounterExt` and so on.

    A name that is not in `NARROW_BITS` in any spelling, such as a RoCE counter's, comes back as it is.
    """
    return _BY_STEM.get(_stem(name), name)


@lru_cache(maxsize=8192)  # most are zero, and on the same line for every host
def counter(name: str, value: int | None, line: int, bits: int | None = None) -> Counter:
    """`name` is canonical. Without `bits`, the tool does not say which attribute it read."""
    if value is not None and bits and value >> bits:
        bits = None
    width = bits or NARROW_BITS.get(name, 64)
    return Counter(value, line, bits, saturated=value == 2**width - 1)
