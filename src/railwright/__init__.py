"""Design, import, route and predict the networks of GPU clusters.

The names in `__all__` are the public API. They load on first use, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from railwright.acceptance.accept import accept as accept
    from railwright.acceptance.result import Acceptance as Acceptance
    from railwright.base.errors import RailwrightError as RailwrightError
    from railwright.calibrate.result import Calibration as Calibration
    from railwright.calibrate.site import calibrate_site as calibrate_site
    from railwright.collectives.predict import predict as predict
    from railwright.collectives.result import Prediction as Prediction
    from railwright.collectives.traffic import FlowTimes as FlowTimes
    from railwright.collectives.traffic import flow_times as flow_times
    from railwright.design.bill import Bill as Bill
    from railwright.design.bill import bill_of_materials as bill_of_materials
    from railwright.design.build import design_fabric as design_fabric
    from railwright.design.quote.check import QuoteCheck as QuoteCheck
    from railwright.design.quote.check import check_quote as check_quote
    from railwright.doctor.diagnose import diagnose as diagnose
    from railwright.doctor.result import Diagnosis as Diagnosis
    from railwright.expand.growth import Growth as Growth
    from railwright.expand.growth import plan_growth as plan_growth
    from railwright.exports.export import export as export
    from railwright.fabric.conditions import Conditions as Conditions
    from railwright.fabric.model import Fabric as Fabric
    from railwright.fabric.routes import Routes as Routes
    from railwright.fabric.store import save_fabric as save_fabric
    from railwright.fabric.summary import Summary as Summary
    from railwright.fabric.summary import summarize as summarize
    from railwright.history.result import History as History
    from railwright.history.run import read_history as read_history
    from railwright.load import import_fabric as import_fabric
    from railwright.load import load_fabric as load_fabric
    from railwright.place.choose import place_job as place_job
    from railwright.place.result import Allocation as Allocation
    from railwright.plan.page import write_plan_report as write_plan_report
    from railwright.plan.result import Shortlist as Shortlist
    from railwright.plan.run import plan_cluster as plan_cluster
    from railwright.probe.bench.plan import plan_benchmarks as plan_benchmarks
    from railwright.probe.bench.result import BenchPlan as BenchPlan
    from railwright.probe.collect.collecting import collect as collect
    from railwright.readers.evidence import Inspection as Inspection
    from railwright.readers.evidence import inspect as inspect
    from railwright.report.history import write_history_report as write_history_report
    from railwright.report.report import Report as Report
    from railwright.report.report import write_report as write_report
    from railwright.routing.route import Routing as Routing
    from railwright.routing.route import route as route
    from railwright.routing.trace import Trace as Trace
    from railwright.routing.trace import trace as trace
    from railwright.sweep.page import write_sweep_report as write_sweep_report
    from railwright.sweep.result import Sweep as Sweep
    from railwright.sweep.run import run_sweep as run_sweep
    from railwright.training.result import Training as Training
    from railwright.training.train import train as train
    from railwright.tune.recommend import recommend_settings as recommend_settings
    from railwright.tune.result import Recommendation as Recommendation
    from railwright.verify.verify import Verification as Verification
    from railwright.verify.verify import verify_cabling as verify_cabling

_HOMES = {
    "Allocation": "place.result",
    "Acceptance": "acceptance.result",
    "BenchPlan": "probe.bench.result",
    "Bill": "design.bill",
    "Calibration": "calibrate.result",
    "Conditions": "fabric.conditions",
    "Diagnosis": "doctor.result",
    "Fabric": "fabric.model",
    "FlowTimes": "collectives.traffic",
    "Growth": "expand.growth",
    "History": "history.result",
    "Inspection": "readers.evidence",
    "Prediction": "collectives.result",
    "RailwrightError": "base.errors",
    "Recommendation": "tune.result",
    "Report": "report.report",
    "Routes": "fabric.routes",
    "Routing": "routing.route",
    "Shortlist": "plan.result",
    "Summary": "fabric.summary",
    "Sweep": "sweep.result",
    "Trace": "routing.trace",
    "Training": "training.result",
    "Verification": "verify.verify",
    "accept": "acceptance.accept",
    "bill_of_materials": "design.bill",
    "QuoteCheck": "design.quote.check",
    "check_quote": "design.quote.check",
    "calibrate_site": "calibrate.site",
    "collect": "probe.collect.collecting",
    "design_fabric": "design.build",
    "diagnose": "doctor.diagnose",
    "export": "exports.export",
    "flow_times": "collectives.traffic",
    "import_fabric": "load",
    "inspect": "readers.evidence",
    "load_fabric": "load",
    "place_job": "place.choose",
    "plan_benchmarks": "probe.bench.plan",
    "plan_cluster": "plan.run",
    "plan_growth": "expand.growth",
    "predict": "collectives.predict",
    "read_history": "history.run",
    "recommend_settings": "tune.recommend",
    "route": "routing.route",
    "run_sweep": "sweep.run",
    "save_fabric": "fabric.store",
    "summarize": "fabric.summary",
    "trace": "routing.trace",
    "train": "training.train",
    "verify_cabling": "verify.verify",
    "write_history_report": "report.history",
    "write_plan_report": "plan.page",
    "write_report": "report.report",
    "write_sweep_report": "sweep.page",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'railwright' has no attribute {name!r}")
        return getattr(import_module(f"railwright.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
