"""Layouts at the edges, and what the answer says of them."""

import pytest
from support.clusters import pod

import railwright as rw
from railwright.collectives.network import Network


def job(model="llama3-8b", **parallel):
    return {"model": model, "seq_len": 8192, "global_batch": 256, "zero_stage": 1, "parallel": parallel}


def says(result, words):
    return any(words in sentence for sentence in result.assumptions)


def test_a_chunk_is_never_less_than_a_layer():
    two, eight = (rw.train(pod(2), job(pp=16, virtual_stages=count)) for count in (2, 8))
    assert eight.step_time_s == two.step_time_s
    assert says(eight, "virtual_stages is taken to be 2")
    assert not says(two, "virtual_stages")


def test_a_group_across_two_racks_is_pointed_out():
    racks = pod(36, "gb200-nvl72")
    split, whole = (
        rw.train(racks, job("deepseek-v3", ep=64), hosts=hosts)
        for hosts in ("gpu[001-032]", "gpu[001-016,019-034]")
    )
    assert split.step_time_s > 1.5 * whole.step_time_s
    assert [says(one, "ep groups lie across two NVLink domains") for one in (split, whole)] == [True, False]


def test_a_search_tries_whole_experts_and_says_which_it_took():
    asked = job("mixtral-8x7b") | {"global_batch": 8}
    layouts = [one.layout for one in rw.train(pod(4), asked, search=True).layouts]
    assert {layout.etp for layout in layouts if layout.tp == 2} == {1, 2}
    assert len({(str(one), one.zero_stage) for one in layouts}) == len(layouts)


def test_a_search_on_too_many_gpus_is_refused(monkeypatch):
    monkeypatch.setattr("railwright.training.train.MOST_SEARCH_GPUS", 16)
    with pytest.raises(rw.RailwrightError, match="at most 16 GPUs, and the job has 32"):
        rw.train(pod(4), job("mixtral-8x7b"), search=True)


def test_a_search_passes_over_layouts_that_have_no_route(monkeypatch):
    curve = Network.curve

    def without_sends(network, collective, ranks):
        if collective == "sendrecv":
            raise rw.RailwrightError("there is no route.")
        return curve(network, collective, ranks)

    monkeypatch.setattr(Network, "curve", without_sends)
    with pytest.raises(rw.RailwrightError, match="no route"):
        rw.train(pod(2), job(pp=2))
    assert {one.layout.pp for one in rw.train(pod(2), job(), search=True).layouts} == {1}


def test_a_b300_has_the_memory_that_its_driver_shows():
    assert rw.train(pod(1, "dgx-b300"), job()).memory.capacity_gib == pytest.approx(275040 / 1024, abs=0.2)


def test_a_fit_that_needs_narrow_gradients_says_so():
    assert says(rw.train(pod(8), job()), "they take 15.0 GiB more")  # 2 bytes for each of 8.03e9 weights
    assert not says(rw.train(pod(8), job(tp=4)), "16-bit gradients")


def test_a_slow_link_is_named_though_nvlink_costs_more(cli, write):
    spec = write("node: dgx-h100\nnodes: 4")
    asked = write("model: llama3-8b\nseq_len: 8192\nglobal_batch: 64\nparallel: {tp: 8}", "job.yaml")
    assert "gpu002 mlx5_3:1" in cli("train", spec, asked, "--slow", "gpu002/mlx5_3:1=0.5").stdout
