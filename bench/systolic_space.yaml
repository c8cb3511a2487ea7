# 1,000 designs with filters on one axis and channels on the other, and no bypass.
version: 1
arch: gemmini
constraints: {levels: {rows: {allow: [channel]}}}
objective: energy
vary:
  columns.size: {from: 4, to: 64}
  rows.size: {from: 4, to: 64}
  scratchpad.size: {from: 64 KiB, to: 1 MiB}
  accumulators.size: {from: 2 KiB, to: 16 KiB}
  dram.bandwidth: [32, 128]
