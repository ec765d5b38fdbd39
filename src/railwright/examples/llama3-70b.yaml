# Llama 3 70B with tensor, context and pipeline parallelism, for `railwright train` and for buy-4096.yaml.
model: llama3-70b
seq_len: 8192
global_batch: 2048
parallel: {tp: 4, pp: 4, cp: 2, virtual_stages: 5}
zero_stage: 1
tp_overlap: true
tokens: 15T
gpu_hour_price: 2.50
failures: {gpu_mtbf: 50000h, checkpoint_interval: 30min}
