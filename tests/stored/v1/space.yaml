arch: chip.yaml
objective: energy
vary:
  sram.size: {from: 512 B, to: 1 KiB}
  dram.bandwidth: [1 GB/s, 8 B/cycle]
limits: {area_mm2: 5, latency_ms: 20}
