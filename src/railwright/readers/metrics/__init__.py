"""The metrics that a site already collects: Prometheus exporters and UFM Telemetry."""
