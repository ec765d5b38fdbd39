# What each link must meet, for `railwright accept`. The figures are examples: take yours from the contract.
title: Backend fabric, pod 1
ends: both                       # or `one`, where the switches' ends are not read
rate: 400G                       # or `planned`
firmware:
  adapter: at least 28.39.1002
  switch: [31.2012.1068, 31.2012.2014]
  module: 46.140.1005
ber:
  raw: 1e-6                      # or `nvidia`
  effective: 1e-13
  symbol: 1e-14
soak:
  time: 24h
  flaps: 0
  errors: 0
bandwidth: 90%                   # of the line rate, or 370 Gb/s
