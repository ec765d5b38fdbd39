"""One training step: compute, the communication that it cannot hide, and the pipeline's bubble.

| Kind | Sends | Hidden behind |
|---|---|---|
| Tensor | Two sums per layer in each pass | The matmuls with `tp_overlap`; otherwise only one backward sum |
| Context | Keys and values, round a ring | Attention |
| Expert | Two all-to-alls per layer in each pass | The layer, with `ep_overlap` |
| Pipeline | Activations and their gradients | The stage, if interleaved |
| Data, ZeRO 0 and 1 | Gradients and weights, once per step | The last backward pass and the first forward |
| Data, ZeRO 2 and 3 | Gradients per micro-batch; under 3, also weights in each pass | The layer |
| Data, with `dp_shard` | Also each shard's gradients between its copies | The last backward pass |

All are 16-bit, except with `fp32_gradients`. Stragglers are the expected wait for the slowest replica.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from railwright.collectives.stragglers import expected_largest
from railwright.fabric.table import Floats
from railwright.training.communication import Communicator
from railwright.training.compute import Processor
from railwright.training.footprint import ByStage
from railwright.training.operations import Block, distinct_share, key_value_width
from railwright.training.overlap import Call, Communication, Span, busy_time_s
from railwright.training.spec import JobSpec
from railwright.training.stages import EMBEDDING, FIRST_LAYER, HEAD, Stages, pipeline_s

_KINDS = {"tp": "tensor", "cp": "context", "pp": "pipeline"}
_KINDS |= dict.fromkeys(("ep", "ep-nvlink", "etp"), "expert")
_KINDS |= dict.fromkeys(("shards", "copies", "expert-shards", "expert-copies"), "data")
# For each weight: Adam reads and writes its state, and the gradient is clipped and cleared.
_UPDATE_BYTES = 40
_BUCKET_WEIGHTS, _BUCKET_WEIGHTS_PER_RANK = 40e6, 1e6  # Megatron's buckets hold the larger


@dataclass(frozen=True)
class Step:
    """A step's time, and its parts."""

    time_s: float
    compute_s: float  # of a healthy GPU, the mean over the stages
    bubble_s: float  # with the wait for a longer stage
    stragglers_s: float
    slow_gpus_s: float
    communication: tuple[Communication, ...]
    bottleneck: str | None  # of the communication that costs any stage most

    @property
    def breakdown_s(self) -> dict[str, float]:
        """It adds up to `time_s`."""
        exposed = {kind.kind: kind.exposed_s for kind in self.communication}
        waits = {"bubble": self.bubble_s, "stragglers": self.stragglers_s, "slow_gpus": self.slow_gpus_s}
        return {"compute": self.compute_s} | exposed | {key: wait for key, wait in waits.items() if wait}


def _tensor_collectives(block: int, *, backward: bool, sequence_parallel: bool) -> tuple[str, ...]:
    """A layer sums partial results in both passes, the embedding only forward, and the head only backward."""
    if block >= FIRST_LAYER:
        return ("all_gather", "reduce_scatter") if sequence_parallel else ("all_reduce",)
    sums = backward if block == HEAD else not backward
    if sequence_parallel:
        return ("reduce_scatter",) if sums else ("all_gather",)
    return ("all_reduce",) if sums else ()


class _Timer:
    """Times the parts of a step."""

    def __init__(
        self, stages: Stages, spec: JobSpec, processor: Processor, communicator: Communicator
    ) -> None:
        self.stages, self.spec, self.layout, self.processor = stages, spec, stages.layout, processor
        self.communicator, self.groups = communicator, communicator.groups(stages.layout)

    def calls(self, group: str, collective: str, size_bytes: float, repeats: ByStage = 1.0) -> list[Call]:
        """One call, or none where there is nothing to send or nobody to send it to."""
        if not size_bytes or self.groups[group][0] == 1:
            return []
        transfer = self.communicator.transfer(self.layout, self.groups[group], collective, size_bytes)
        return [Call(_KINDS[group], transfer, repeats)]

    def block(self, place: int) -> tuple[Span, Span]:
        """One micro-batch's forward pass through a block, and its backward pass with any recomputation."""
        block, layout = self.stages.blocks[place], self.layout
        forward, backward = (self._pass(block, place, backward=backward) for backward in (False, True))
        if place >= FIRST_LAYER and layout.recompute == "full":
            backward.add(forward)
        elif place >= FIRST_LAYER and layout.recompute == "selective":
            attention_s = self.processor.time_s(block.attention.forward)
            backward.compute_s += attention_s
            self._context(backward, attention_s, copies=1)
        if layout.sharding >= 2:
            self._shard(block, place, forward, backward)
        return forward, backward

    def _pass(self, block: Block, place: int, *, backward: bool) -> Span:
        shard, spec = self.stages.shard, self.spec
        ops = (part.backward if backward else part.forward for part in block.parts)
        dense_s, attention_s, experts_s = map(self.processor.time_s, ops)
        span = Span(self.processor, dense_s + attention_s + experts_s)

        stream_bytes = 2 * shard.tokens * self.stages.model.hidden
        names = _tensor_collectives(place, backward=backward, sequence_parallel=shard.sequence_parallel)
        calls = [call for name in names for call in self.calls("tp", name, stream_bytes, block.tp_rounds)]
        if spec.tp_overlap and shard.sequence_parallel and place >= FIRST_LAYER:
            span.communicate(calls, dense_s)
        elif backward and place != EMBEDDING:
            # Megatron always sums the input's gradient beside the matmuls for the weights'.
            span.communicate(calls[:-1])
            span.communicate(calls[-1:], dense_s / 4)
        else:
            span.communicate(calls)
        if block.routed_rows:
            self._experts(span, 2 * block.routed_rows * self.stages.model.hidden)
        if place >= FIRST_LAYER:
            self._context(span, attention_s, copies=2 if backward else 1)
        return span

    def _experts(self, span: Span, routed_bytes: float) -> None:
        """Tokens go to their experts and come back. A split expert gathers them first, and sums after."""
        model, layout = self.stages.model, self.layout
        if self.spec.dispatch == "alltoall":
            calls = self.calls("ep", "alltoall", routed_bytes, 2)
        else:
            calls = self.calls("ep-nvlink", "alltoall", distinct_share(model, layout.ep) * routed_bytes, 2)
            if (domains := layout.ep // self.groups["ep-nvlink"][0]) > 1:
                across = self.calls("ep", "alltoall", distinct_share(model, domains) * routed_bytes, 2)
                span.communicate(calls, busy_time_s(across))  # forwarded over NVLink as they arrive
                calls = across
        for name in ("all_gather", "reduce_scatter"):
            calls += self.calls("etp", name, routed_bytes * layout.etp)
        span.communicate(calls, span.compute_s if self.spec.ep_overlap else 0.0)

    def _context(self, span: Span, attention_s: float, copies: int) -> None:
        """Keys and values go round a ring while attention runs. Backward, their gradients go too."""
        shard = self.stages.shard
        size_bytes = copies * 2 * shard.tokens * key_value_width(self.stages.model, shard.tp)
        calls = self.calls("cp", "sendrecv", size_bytes, shard.cp - 1)
        span.communicate(calls, attention_s * (1 - 1 / shard.cp))

    def _shard(self, block: Block, place: int, forward: Span, backward: Span) -> None:
        """ZeRO 2 scatters each micro-batch's gradients. ZeRO 3 also gathers the weights for each pass."""
        gather, scatter = [], []
        for group, part in (("shards", block.dense), ("expert-shards", block.experts)):
            scatter += self.calls(group, "reduce_scatter", self.spec.gradient_bytes * part.weights)
            if self.layout.sharding == 3:
                gather += self.calls(group, "all_gather", 2 * part.weights)
        # The embedding's backward pass needs no weights, and the head's follows its forward pass at once.
        again = gather if place >= FIRST_LAYER else []
        for span, calls in ((forward, gather), (backward, again + scatter)):
            window_s = span.length_s if self.spec.dp_overlap else 0.0
            span.communicate(calls, window_s, span.contention_s(calls, window_s))

    def hand_over(self, stage: Span) -> None:
        """Each GPU sends its slice of the activations. Only the interleaved schedule computes meanwhile."""
        shard, chunks, number = self.stages.shard, self.layout.virtual_stages, np.arange(self.layout.pp)
        size_bytes = 2 * shard.tokens * self.stages.model.hidden / shard.tp
        # The last chunk hands nothing on, and the first nothing back.
        calls = self.calls("pp", "sendrecv", size_bytes, np.where(number == number[-1], chunks - 1.0, chunks))
        # Cables are as fast in both directions, so the way back needs routing only where the stages differ.
        back = "sendback" if any(np.ndim(call.transfer.time_s) for call in calls) else "sendrecv"
        calls += self.calls("pp", back, size_bytes, np.where(number == 0, chunks - 1.0, chunks))
        if chunks > 1:
            stage.communicate(calls, stage.length_s, stage.contention_s(calls, stage.length_s))
        else:
            stage.communicate(calls)

    def synchronise(self, forward: Span, backward: Span) -> tuple[Span, Span]:
        """Once a step, weights go behind the first forward pass, and gradients behind the last backward."""
        layout, gradient_bytes = self.layout, self.spec.gradient_bytes
        gather, reduce = [], []
        for prefix, weights in zip(("", "expert-"), self.stages.weights, strict=True):
            shards, copies = f"{prefix}shards", f"{prefix}copies"
            if layout.sharding < 3:
                gather += self._buckets(shards, "all_gather", weights, 2)
            if layout.sharding < 2:
                reduce += self._buckets(shards, "reduce_scatter", weights, gradient_bytes)
            reduce += self._buckets(copies, "all_reduce", weights / self.groups[shards][0], gradient_bytes)
        before, after = self._behind(forward, gather), self._behind(backward, reduce)
        if self.stages.model.tied_embeddings:  # the first and last stage sum its gradient
            size_bytes = gradient_bytes * self.stages.blocks[EMBEDDING].dense.weights
            is_end = self.stages.counts[:, EMBEDDING] + self.stages.counts[:, HEAD]
            after.communicate(self.calls("pp", "sendrecv", size_bytes, is_end.astype(float)))
        return before, after

    def _buckets(self, group: str, collective: str, weights: Floats, width: int) -> list[Call]:
        if not (most := float(weights.max())):
            return []
        limit = max(_BUCKET_WEIGHTS, _BUCKET_WEIGHTS_PER_RANK * self.groups[group][0])
        bucket = most / ceil(most / limit) if self.spec.dp_overlap else most
        return self.calls(group, collective, width * bucket, weights / bucket)

    def _behind(self, one_pass: Span, calls: list[Call]) -> Span:
        """Calls beside a stage's pass, or several if interleaved. One block's have nothing to hide behind."""
        layout, span = self.layout, Span(self.processor)
        if calls and self.spec.dp_overlap:
            passes = max(1, min(layout.pp, layout.micro_batches) * (1 - 1 / layout.virtual_stages))
            hideable = 1 - 1 / np.maximum(1, self.stages.counts.sum(axis=1))
            early = [call._replace(repeats=hideable * call.repeats) for call in calls]
            window_s = passes * one_pass.length_s
            contention_s = one_pass.contention_s(early, window_s)
            span.communicate(calls, np.minimum(window_s, busy_time_s(early)), contention_s)
        else:
            span.communicate(calls)
        return span


def least_time_s(stages: Stages, processor: Processor) -> float:
    """A bound that no network can beat: the pipeline's time over its compute alone."""
    layout, block_s = stages.layout, np.zeros(len(stages.blocks))
    for place, block in enumerate(stages.blocks):
        forwards = 2 if place >= FIRST_LAYER and layout.recompute == "full" else 1
        for part in block.parts:
            block_s[place] += forwards * processor.time_s(part.forward) + processor.time_s(part.backward)
    return pipeline_s(block_s @ stages.counts.T, layout.micro_batches, layout.virtual_stages)


def time_step(stages: Stages, spec: JobSpec, processor: Processor, communicator: Communicator) -> Step:
    """Time one training step."""
    layout, timer = stages.layout, _Timer(stages, spec, processor, communicator)
    forward, backward, stage, whole = (Span(processor) for _ in range(4))
    for place, counts in enumerate(stages.counts.T.astype(float)):
        for span, own in zip((forward, backward), timer.block(place), strict=True):
            span.add(own, counts)
    stage.add(forward)
    stage.add(backward)
    timer.hand_over(stage)
    before, after = timer.synchronise(forward, backward)
    # A later stage starts later and ends sooner, and can synchronise while the pipeline fills and drains.
    sync_s = 0.0
    for span, one_pass in ((before, forward), (after, backward)):
        idle_s = (np.cumsum(one_pass.length_s) - one_pass.length_s) / layout.virtual_stages
        sync_s += float((span.wait_s - idle_s).max())
    update_bytes = _UPDATE_BYTES * stages.sharded_weights
    update_s = update_bytes / processor.bytes_per_s / processor.framework.kernel_speed

    def total_s(speed: ByStage) -> float:
        stage_s = np.asarray(stage.compute_s / speed + stage.wait_s)
        pipeline = pipeline_s(stage_s, layout.micro_batches, layout.virtual_stages)
        return pipeline + sync_s + float((update_s / speed).max())

    time_s, healthy_s = total_s(communicator.stage_speeds(layout)), total_s(1.0)
    for span, times in ((stage, layout.micro_batches), (before, 1), (after, 1)):
        whole.add(span, times)
    busy_s, costs_s = float((whole.compute_s + update_s).mean()), dict(whole.by_kind())
    bottleneck = max(costs_s, key=costs_s.__getitem__).bottleneck if costs_s else None
    bubble_s = (
        max(0.0, healthy_s - busy_s - sum(kind.exposed_s for kind in costs_s)) if layout.pp > 1 else 0.0
    )
    # The step ends with the slowest replica.
    stragglers_s = busy_s * processor.framework.jitter * expected_largest(layout.dp)
    waits_s = bubble_s, stragglers_s, time_s - healthy_s
    return Step(time_s + stragglers_s, busy_s, *waits_s, tuple(costs_s), bottleneck)
