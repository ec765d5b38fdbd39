# What is the best cluster for 20 million dollars and 800 kW? The prices of the nodes are made up.
# railwright plan brief.yaml -o designs
budget: 20000000
power_kw: 800
job:
  model: llama3-70b
  seq_len: 8192
  global_batch: 2048
  failures: {gpu_mtbf: 50000h}
nodes: [dgx-h100, dgx-b200]
catalog:
  prices: {dgx-h100: 250000, dgx-b200: 420000}
