"""Flow completion times: beside SimGrid's, their error where they are approximate, and a million flows.

Name parts to run only those: simgrid (needs g++ and Debian's libsimgrid-dev), error, adaptive, million.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from measure import report, run_once
from scipy.sparse import csr_array

from railwright.flows.completion import completion_times

DOWN = 16  # ports each way on a leaf or a spine; 32 pods of 16 leaves make 8,192 endpoints
ENDPOINTS = 8192
LINKS = 6 * ENDPOINTS  # three tiers of cables, each in two directions
RATE_BYTES_PER_S = 50e9
REPEATS = 5
OPTIONS = "network/model:CM02 network/crosstraffic:0 network/TCP-gamma:0 network/weight-S:0"
# Mailbox actors are SimGrid's fastest way to do this, and only the run is timed, in CPU seconds.
SIMGRID = r"""
#include <ctime>
#include <iostream>
#include <simgrid/s4u.hpp>
namespace sg = simgrid::s4u;

int main(int argc, char** argv) {
  sg::Engine engine(&argc, argv);
  size_t flows, link_count;
  double rate;
  std::cin >> flows >> link_count >> rate;
  auto* zone = sg::create_star_zone("fabric");
  std::vector<sg::Link*> links;
  for (size_t i = 0; i < link_count; i++)
    links.push_back(zone->create_link("link" + std::to_string(i), rate)->set_latency(0)->seal());
  auto* sink = zone->create_host("sink", 1.0)->seal();
  std::vector<sg::Host*> hosts;
  std::vector<uint64_t> sizes(flows);
  for (size_t f = 0; f < flows; f++) {
    size_t hops, link;
    std::cin >> sizes[f] >> hops;
    std::vector<sg::LinkInRoute> route;
    while (hops-- && std::cin >> link) route.emplace_back(links[link]);
    hosts.push_back(zone->create_host("host" + std::to_string(f), 1.0)->seal());
    zone->add_route(hosts[f]->get_netpoint(), nullptr, nullptr, nullptr, route, false);
  }
  zone->seal();
  std::vector<double> finish(flows);
  for (size_t f = 0; f < flows; f++) {
    auto* box = sg::Mailbox::by_name(std::to_string(f));
    sg::Actor::create("send", hosts[f], [&, box, f] { box->put(&finish[f], sizes[f]); });
    sg::Actor::create("receive", sink, [box] {
      auto* at = box->get<double>();
      *at = sg::Engine::get_clock();
    });
  }
  auto start = std::clock();
  engine.run();
  double took = double(std::clock() - start) / CLOCKS_PER_SEC;
  std::cout.precision(17);
  std::cout << took << "\n";
  for (double at : finish) std::cout << at << "\n";
}
"""


def path(source, target, choice):
    """`choice` picks the spine and the core switch; the target's number makes it destination-mod-k."""
    spine, core = choice % DOWN, choice % DOWN**2
    hops = [source, ENDPOINTS + target]
    for tier, (width, way) in enumerate(((DOWN, spine), (DOWN**2, core)), 1):
        if source // width != target // width:
            up, down = (end // width * width + way for end in (source, target))
            hops += [2 * tier * ENDPOINTS + up, (2 * tier + 1) * ENDPOINTS + down]
    return hops


def ours(paths, sizes, starts=0, **options):
    first = np.cumsum([0, *map(len, paths)])
    shares = csr_array((np.ones(first[-1]), np.concatenate(paths), first), (len(paths), LINKS))
    capacity, starts = np.full(LINKS, RATE_BYTES_PER_S), starts + np.zeros(len(paths))
    start = time.process_time()
    finish = completion_times(shares, capacity, sizes, starts, **options).finish
    return time.process_time() - start, finish - starts


def simgrid(program, paths, sizes):
    rows = [(len(paths), LINKS, RATE_BYTES_PER_S)]
    rows += [(size, len(hops), *hops) for size, hops in zip(sizes, paths, strict=True)]
    options = [*OPTIONS.split(), "maxmin/precision:1e-9", "contexts/stack-size:64"]
    printed = subprocess.check_output(
        [program, "--log=root.thresh:error", *(f"--cfg={option}" for option in options)],
        input="\n".join(" ".join(map(str, row)) for row in rows),
        text=True,
    )
    seconds, *finish = map(float, printed.split())
    return seconds, np.array(finish)


def pairs(count, endpoints, rng):
    sources = rng.integers(0, endpoints, count)
    return sources, (sources + rng.integers(1, endpoints, count)) % endpoints


def random_paths(sources, targets, rng):
    return list(map(path, sources, targets, rng.integers(0, DOWN**2, len(sources))))


def patterns(rng):
    order = rng.permutation(ENDPOINTS)
    targets = np.roll(order, 1)  # one cycle, so that no endpoint sends to itself
    yield "permutation, destination-mod-k", list(map(path, order, targets, targets))
    yield "permutation, random paths", random_paths(order, targets, rng)
    yield "4,096 overlapping flows on 512 endpoints", random_paths(*pairs(4096, 512, rng), rng)
    yield "incast of 4,096", random_paths(order[1:4097], np.full(4096, order[0]), rng)


def beside_simgrid(folder, rng):
    program = folder / "simgrid-flows"
    build = ["g++", "-O2", "-std=c++17", "-xc++", "-", "-o", program, "-lsimgrid"]
    try:
        subprocess.run(build, input=SIMGRID, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        sys.exit("Cannot build the SimGrid program. Install g++ and libsimgrid-dev.")
    for name, paths in patterns(rng):
        sizes = rng.integers(10**9, 10**10, len(paths))
        _, exact = ours(paths, sizes, tolerance=0)  # also compiles or loads the kernels
        our_s = median(ours(paths, sizes, tolerance=0)[0] for _ in range(REPEATS))
        their_s, theirs = simgrid(program, paths, sizes)
        print(f"{name}: {our_s * 1e3:.1f} ms, SimGrid {their_s:.2f} s, {their_s / our_s:.0f} times faster")
        yield f"{name}, time over SimGrid's", our_s / their_s, 1 / 100
        yield f"{name}, worst relative difference", abs(exact / theirs - 1).max(), 1e-6


def error(folder, rng):
    """Approximate durations against exact ones, with 150 flows from each endpoint."""
    count = 150 * 64
    paths, starts = random_paths(*pairs(count, 64, rng), rng), rng.random(count) / 20
    even, uneven = rng.uniform(1e6, 1e9, count), 10 ** rng.uniform(3, 9, count)
    for kind, sizes in (("1 MB to 1 GB", even), ("1 kB to 1 GB, by decades", uneven)):
        _, exact = ours(paths, sizes, starts, tolerance=0)
        for tolerance in (0.01, 0.03):
            errors = abs(ours(paths, sizes, starts, tolerance=tolerance, exact_work=0)[1] / exact - 1)
            name = f"{kind}, tolerance {tolerance:.0%}"
            print(f"{name}: the worst duration is off by {errors.max():.1%}")
            yield f"{name}, mean error", errors.mean(), tolerance / 5
            yield f"{name}, 99th percentile of the error", np.quantile(errors, 0.99), tolerance


def command(folder, rng, count, transport, routing):
    """The whole `flows` command, on random pairs of 1,280 nodes that start within 50 ms."""
    spec, sheet = folder / "pod.yaml", folder / "flows.csv"
    spec.write_text(json.dumps({"node": "dgx-h100", "nodes": 1280, "backend": {"transport": transport}}))
    costs = []
    for flows in (100, count // 10, count):  # the first compiles the kernels
        rows = zip(
            *pairs(flows, 1280, rng), rng.integers(1, 1001, flows), rng.random(flows) / 20, strict=True
        )
        lines = (f"gpu{a + 1:03},gpu{b + 1:03},{size}M,{start:.6f}\n" for a, b, size, start in rows)
        sheet.write_text("source,destination,size,start\n" + "".join(lines))
        costs.append(
            run_once(["flows", spec, sheet, "--routing", routing, "-o", folder / f"{routing}{flows}.csv"])
        )
    _, tenth, whole = costs
    print(
        f"{count:,} flows, {transport}, {routing}: {whole.seconds:.1f} s and {whole.peak_mib:.0f} MiB, "
        f"{whole.cpu_seconds / tenth.cpu_seconds:.1f} times the time of a tenth as many"
    )
    return whole


def adaptive(folder, rng):
    yield "40,000 flows, adaptive, MiB", command(folder, rng, 40_000, "ib", "adaptive").peak_mib, 1536


def million(folder, rng):
    """RoCE has DCQCN, which takes two solves."""
    yield "1,000,000 flows, ECMP, seconds", command(folder, rng, 1_000_000, "roce", "ecmp").seconds, 600


def main():
    parts = {"simgrid": beside_simgrid, "error": error, "adaptive": adaptive, "million": million}
    with tempfile.TemporaryDirectory() as folder:
        chosen = (parts[name](Path(folder), np.random.default_rng(0)) for name in sys.argv[1:] or parts)
        report([figure for part in chosen for figure in part])


if __name__ == "__main__":
    main()
