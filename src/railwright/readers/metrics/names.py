"""Every metric that is read: its exporter, its kind, and the field that it fills."""

from dataclasses import dataclass
from typing import Literal

NODE = "prometheus-node-exporter"
INFINIBAND = "prometheus-infiniband-exporter"
DCGM = "prometheus-dcgm"
UFM = "ufm-telemetry"

FAILURE = "failure"  # the field of an exporter's report on itself
LANES = 8  # of a module
_WORD_BYTES = 4
_GBPS = 125_000_000  # bytes a second


@dataclass(frozen=True)
class Metric:
    """What one metric is, and where its value goes."""

    format: str
    kind: Literal["counter", "gauge", "info"]  # an info metric has its values in its labels
    field: str  # a counter's canonical name, or a field of a record
    divisor: int = 1  # from the exporter's unit to the record's
    bits: int | None = None  # a counter's width, where its name gives it


# Each port counter, with its name in node_exporter and in treydock's exporter. Both give data in bytes.
_PORT_COUNTERS = {
    "SymbolErrorCounter": ("symbol_error", "symbol_error"),
    "LinkDownedCounter": ("link_downed", "link_downed"),
    "LinkErrorRecoveryCounter": ("link_error_recovery", "link_error_recovery"),
    "LocalLinkIntegrityErrors": ("local_link_integrity_errors", "local_link_integrity_errors"),
    "ExcessiveBufferOverrunErrors": ("excessive_buffer_overrun_errors", "excessive_buffer_overrun_errors"),
    "PortRcvErrors": ("port_errors_received", "receive_errors"),
    "PortRcvRemotePhysicalErrors": ("port_receive_remote_physical_errors", "receive_remote_physical_errors"),
    "PortRcvSwitchRelayErrors": ("port_receive_switch_relay_errors", "receive_switch_relay_errors"),
    "PortXmitDiscards": ("port_discards_transmitted", "transmit_discards"),
    "PortXmitWait": ("port_transmit_wait", "transmit_wait"),
    "PortXmitPkts": ("port_packets_transmitted", "transmit_packets"),
    "PortRcvPkts": ("port_packets_received", "receive_packets"),
    "PortXmitData": ("port_data_transmitted_bytes", "transmit_data_bytes"),
    "PortRcvData": ("port_data_received_bytes", "receive_data_bytes"),
}
_RDMA_COUNTERS = {
    "packet_sequence_errors": "packet_seq_err",
    "local_ack_timeout_errors": "local_ack_timeout_err",
    "out_of_sequence_packets_received": "out_of_sequence",
    "duplicate_requests_packets": "duplicate_request",
    "out_of_buffer_drops": "out_of_buffer",
    "np_cnp_packets_sent": "np_cnp_sent",
    "np_ecn_marked_roce_packets_received": "np_ecn_marked_roce_packets",
    "rp_cnp_packets_handled": "rp_cnp_handled",
    "rp_cnp_ignored_packets_received": "rp_cnp_ignored",
}
_GPU_GAUGES = {
    "XID_ERRORS": "xid",  # the last code, and not a count
    "SM_CLOCK": "sm_clock_mhz",
    "MAX_SM_CLOCK": "max_sm_clock_mhz",
    "GPU_UTIL": "utilization_percent",
    "GPU_TEMP": "temperature_c",
    "POWER_USAGE": "power_w",
    "POWER_MGMT_LIMIT": "power_limit_w",
    "PSTATE": "performance_state",
    "CLOCK_THROTTLE_REASONS": "clock_events",
    "CLOCKS_EVENT_REASONS": "clock_events",
    "PCIE_LINK_GEN": "pcie_generation",
    "PCIE_MAX_LINK_GEN": "max_pcie_generation",
    "PCIE_LINK_WIDTH": "pcie_lanes",
    "PCIE_MAX_LINK_WIDTH": "max_pcie_lanes",
    "PCIE_REPLAY_COUNTER": "pcie_replays",  # this and the next are judged by their totals
    "ECC_DBE_VOL_TOTAL": "uncorrectable_dram_errors",
    "ROW_REMAP_PENDING": "row_remap_pending",
    "ROW_REMAP_FAILURE": "row_remap_failed",
}
_UFM_GAUGES = {
    "Total_Raw_BER": "raw_ber",
    "Effective_BER": "effective_ber",
    "Symbol_BER": "symbol_ber",
    "Module_Temperature": "temperature_c",
    "Phy_Manager_State": "physical_state",
    **{f"{way}_power_lane_{n}": f"{way}_power_dbm {n}" for way in ("rx", "tx") for n in range(LANES)},
}


def _port_counters() -> dict[str, Metric]:
    """guilbaults's exporter and UFM keep InfiniBand's names, and its unit of data."""
    metrics = {}
    for name, (node, treydock) in _PORT_COUNTERS.items():
        divisor = _WORD_BYTES if node.endswith("_bytes") else 1
        metrics[f"node_infiniband_{node}_total"] = Metric(NODE, "counter", name, divisor)
        for kind in ("switch", "hca"):
            metrics[f"infiniband_{kind}_port_{treydock}_total"] = Metric(INFINIBAND, "counter", name, divisor)
        metrics[f"infiniband_{name.lower()}_total"] = Metric(INFINIBAND, "counter", name)
        metrics[name] = Metric(UFM, "counter", name)
        metrics[f"{name}Extended"] = Metric(UFM, "counter", name, bits=64)
    return metrics


METRICS = {
    **_port_counters(),
    **{f"node_infiniband_{name}_total": Metric(NODE, "counter", to) for name, to in _RDMA_COUNTERS.items()},
    "node_infiniband_state_id": Metric(NODE, "gauge", "state"),
    "node_infiniband_physical_state_id": Metric(NODE, "gauge", "physical_state"),
    "node_infiniband_rate_bytes_per_second": Metric(NODE, "gauge", "rate_gbps", _GBPS),
    "node_infiniband_info": Metric(NODE, "info", "adapter"),
    "node_uname_info": Metric(NODE, "info", "host"),
    "node_scrape_collector_success": Metric(NODE, "gauge", FAILURE),
    # treydock's
    "infiniband_switch_info": Metric(INFINIBAND, "info", "node"),
    "infiniband_hca_info": Metric(INFINIBAND, "info", "node"),
    "infiniband_switch_uplink_info": Metric(INFINIBAND, "info", "cable"),
    "infiniband_hca_uplink_info": Metric(INFINIBAND, "info", "cable"),
    "infiniband_switch_port_rate_bytes_per_second": Metric(INFINIBAND, "gauge", "rate_gbps", _GBPS),
    "infiniband_hca_rate_bytes_per_second": Metric(INFINIBAND, "gauge", "rate_gbps", _GBPS),
    "infiniband_exporter_collect_errors": Metric(INFINIBAND, "gauge", FAILURE),
    "infiniband_exporter_collect_timeouts": Metric(INFINIBAND, "gauge", FAILURE),
    # guilbaults's
    "infiniband_speed": Metric(INFINIBAND, "gauge", "lane_gbps"),
    "infiniband_width": Metric(INFINIBAND, "gauge", "lanes"),
    "infiniband_scrape_ok": Metric(INFINIBAND, "gauge", FAILURE),
    **{f"DCGM_FI_DEV_{name}": Metric(DCGM, "gauge", to) for name, to in _GPU_GAUGES.items()},
    **{name: Metric(UFM, "gauge", to) for name, to in _UFM_GAUGES.items()},
    "Link_Down_IB": Metric(UFM, "counter", "LinkDownedCounter"),
    "infiniband_MBOut": Metric(UFM, "counter", "PortXmitData", _WORD_BYTES, 64),  # bytes, despite its name
    "infiniband_MBIn": Metric(UFM, "counter", "PortRcvData", _WORD_BYTES, 64),
    "infiniband_PckOut": Metric(UFM, "counter", "PortXmitPkts", bits=64),
    "infiniband_PckIn": Metric(UFM, "counter", "PortRcvPkts", bits=64),
}
