node: dgx-h100
nodes: 256
