# InfiniBand or RoCE? One job on half of 2,048 GPUs, placed as a busy scheduler would, beside a neighbour.
# railwright sweep ib-or-roce.yaml -o ib-or-roce.csv --chart ib-or-roce.html
spec:
  node: dgx-h100
  nodes: 256
job:
  model: llama3-70b
  seq_len: 8192
  global_batch: 512
  parallel: {tp: 8, pp: 4, virtual_stages: 5}
  zero_stage: 1
  gpu_hour_price: 2.50
run:
  nodes: 128
  placement: random
vary:
  day:
    quiet: {}
    bad: {fail_links: 2%, other_jobs: "gpu[193-256]:alltoall"}
  network:
    IB static: {switch: qm9700, routing: static}
    IB adaptive: {switch: qm9700, routing: adaptive}
    RoCE ECMP 1 QP: {switch: sn5600, routing: ecmp, queue_pairs: 1}
    RoCE ECMP 4 QPs: {switch: sn5600, routing: ecmp, queue_pairs: 4}
    RoCE ECMP 16 QPs: {switch: sn5600, routing: ecmp, queue_pairs: 16}
    RoCE spray: {switch: sn5600, routing: spray}
seeds: 9
cost: {years: 4, kwh_price: 0.10}
