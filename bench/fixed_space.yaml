# 1,000 designs with filters on one axis and channels on the other.
version: 1
arch: fixed_unrolling.yaml
objective: energy
vary:
  columns.size: {from: 4, to: 64}
  rows.size: {from: 4, to: 64}
  buffer.size: {from: 32 KiB, to: 512 KiB}
  weights.size: {from: 96 B, to: 768 B}
  dram.bandwidth: [32, 128]
