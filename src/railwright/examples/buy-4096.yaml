# Which network for 4,096 H100s? The first row is NVIDIA's reference design.
# railwright sweep buy-4096.yaml -o buy.csv --chart buy.html
spec:
  node: dgx-h100
  gpus: 4096
job: llama3-70b.yaml
vary:
  network:
    InfiniBand: {switch: qm9700, transport: infiniband}
    RoCE: {switch: sn5600, transport: roce}
  shape:
    rails: {topology: rail-optimized}
    rails 3:1: {topology: rail-optimized, oversubscription: 3:1}
    top of rack: {topology: fat-tree}
    top of rack 3:1: {topology: fat-tree, oversubscription: 3:1}
    rail-only: {topology: rail-only}
cost: {years: 4, kwh_price: 0.10}
