"""Kubernetes's pods and nodes, from `kubectl get`. The pods of one job share its id."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.documents import as_list, as_object, as_text, documents
from railwright.readers.ports.blocks import Account
from railwright.readers.schedulers.table import TEXT, rows
from railwright.records.scheduler import Jobs, Nodes, ScheduledJob, ScheduledNode

_POD_CELLS = {
    "NAME": r"[a-z0-9][\w./-]*",
    "READY": r"\d+/\d+",
    "STATUS": r"[A-Z]\S*",
    "RESTARTS": r"\d+(?: \(\S+ ago\))?",
    "NODE": r"\S+",
}
_NODE_CELLS = {"NAME": r"\S+", "STATUS": r"(?:Ready|NotReady|Unknown)\S*", "OS-IMAGE": TEXT}
_ENDED = {"Completed", "Succeeded", "Failed", "Error", "Evicted", "OOMKilled", "ContainerStatusUnknown"}
_SYSTEM_NAMESPACE = re.compile(r"kube-.*|.*-(?:system|operator)|monitoring")
# A job's name, a role, an index, and the five characters that Kubernetes adds to a Job's pods.
_INDEXED_POD = re.compile(r"(.+?)(?:-(?:master|worker|chief|ps))?-\d{1,4}(?:-[b-df-hj-np-tv-xz24-9]{5})?")
# The labels that name a pod's job, the outermost controller's first.
_JOB_LABELS = (
    ("jobset.sigs.k8s.io/jobset-name",),
    ("leaderworkerset.sigs.k8s.io/name", "leaderworkerset.sigs.k8s.io/group-index"),
    ("training.kubeflow.org/job-name",),
    ("volcano.sh/job-name",),
    ("ray.io/cluster",),
)


def _pod(line: int, job: str, namespace: str, node: str, status: str) -> Iterator[ScheduledJob]:
    """The pod as a part of its job, if it holds a node."""
    if node not in ("", "<none>") and status not in _ENDED:
        id = f"{namespace}/{job}" if namespace else job
        yield ScheduledJob(line, id, job, namespace, (node,), status == "Running")


def parse_pods(source: Source) -> Parsed[Jobs] | None:
    """A table has no owners, so pods whose names differ only in their role and index are taken as one job."""
    account, jobs = Account(source), list[ScheduledJob]()
    for line, row, _ in rows(account, lambda titles: {"NAME", "READY", "STATUS"} <= titles, _POD_CELLS):
        name, namespace = row["NAME"].removeprefix("pod/"), row.get("NAMESPACE", "")
        if "NODE" not in row:
            if not account.warnings:
                account.warning(line, "The pods are left out: their nodes are not shown. Add -o wide")
        elif not _SYSTEM_NAMESPACE.fullmatch(namespace):
            indexed = _INDEXED_POD.fullmatch(name)
            jobs += _pod(line, indexed[1] if indexed else name, namespace, row["NODE"], row["STATUS"])
    return account.parsed(Jobs(tuple(jobs)))


def parse_nodes(source: Source) -> Parsed[Nodes] | None:
    account = Account(source)
    nodes = tuple(
        ScheduledNode(line, row["NAME"].removeprefix("node/"), row["STATUS"], row["STATUS"] == "Ready")
        for line, row, _ in rows(account, lambda titles: {"NAME", "STATUS", "ROLES"} <= titles, _NODE_CELLS)
    )
    return account.parsed(Nodes(nodes, shows_use=False))


def _items(account: Account, kind: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects of one kind, alone or in a list, each with the document's first line."""
    for document, numbers in documents(account.source):
        if kind == "Pod" and document.get("kind") == "List" and document.get("items") == []:
            account.lines.update(numbers)
        for item in map(as_object, as_list(document.get("items")) or [document]):
            if item.get("kind") == kind or document.get("kind") == f"{kind}List":
                account.lines.update(numbers)
                yield numbers[0], item


def _has_gpus(spec: dict[str, Any]) -> bool:
    resources = (as_object(as_object(one).get("resources")) for one in as_list(spec.get("containers")))
    limits = (limit for one in resources for limit in as_object(one.get("limits")).items())
    is_limited = any(re.search("gpu|/mig-", name) and str(amount) != "0" for name, amount in limits)
    return is_limited or bool(spec.get("resourceClaims"))


def _job_of(metadata: dict[str, Any]) -> str | None:
    """The name of a pod's job. A node's own pods have none, and a Deployment's replicas each work alone."""
    labels = as_object(metadata.get("labels"))
    for keys in _JOB_LABELS:
        if all(key in labels for key in keys):
            return "-".join(str(labels[key]) for key in keys)
    owner = as_object(next(iter(as_list(metadata.get("ownerReferences"))), None))
    if owner.get("kind") in ("DaemonSet", "Node"):
        return None
    return as_text((metadata if owner.get("kind") in (None, "ReplicaSet") else owner).get("name"))


def parse_pods_json(source: Source) -> Parsed[Jobs] | None:
    """Where some pods ask for GPUs, the others are launchers and services, and are left out."""
    account, jobs = Account(source), list[ScheduledJob]()
    pods = list(_items(account, "Pod"))
    for line, pod in [one for one in pods if _has_gpus(as_object(one[1].get("spec")))] or pods:
        metadata, spec, status = (as_object(pod.get(key)) for key in ("metadata", "spec", "status"))
        namespace, node = as_text(metadata.get("namespace")) or "", as_text(spec.get("nodeName")) or ""
        if (job := _job_of(metadata)) and (_has_gpus(spec) or not _SYSTEM_NAMESPACE.fullmatch(namespace)):
            jobs += _pod(line, job, namespace, node, as_text(status.get("phase")) or "")
    return account.parsed(Jobs(tuple(jobs)))


def parse_nodes_json(source: Source) -> Parsed[Nodes] | None:
    account, nodes = Account(source), []
    for line, node in _items(account, "Node"):
        conditions = map(as_object, as_list(as_object(node.get("status")).get("conditions")))
        is_ready = any(one.get("type") == "Ready" and one.get("status") == "True" for one in conditions)
        state = "Ready" if is_ready else "NotReady"
        if as_object(node.get("spec")).get("unschedulable"):
            state += ",SchedulingDisabled"
        if name := as_text(as_object(node.get("metadata")).get("name")):
            nodes.append(ScheduledNode(line, name, state, state == "Ready"))
    return account.parsed(Nodes(tuple(nodes), shows_use=False))


_JSON = re.compile(r'"apiVersion" ?: ?"v1"')
_PODS = Format(
    "kubectl-pods",
    "Kubernetes's pods and their hosts",
    "kubectl get pods -A -o json",
    "real output",
    _JSON,
    parse_pods_json,
    is_bulky=True,
)
_NODES = Format(
    "kubectl-nodes",
    "The states of Kubernetes's nodes",
    "kubectl get nodes",
    "real output",
    re.compile(r"STATUS\s+ROLES"),
    parse_nodes,
)
FORMATS = (
    _PODS,
    replace(_PODS, signature=re.compile(r"READY\s+STATUS"), parse=parse_pods, is_bulky=False),
    _NODES,
    replace(_NODES, signature=_JSON, parse=parse_nodes_json, is_bulky=True),
)
