# 100 designs on which any dimension may be unrolled on any axis.
version: 1
arch: no_bypass.yaml
objective: energy
vary:
  columns.size: [8, 12, 16, 24, 32]
  rows.size: [8, 16]
  buffer.size: {from: 32 KiB, to: 512 KiB}
  dram.bandwidth: [32, 128]
