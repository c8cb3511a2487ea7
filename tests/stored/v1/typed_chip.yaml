name: small_npu
clock_mhz: 0.5 GHz
process_nm: 22
costs: costs.csv
precision: {weight: 8, input: 8, output: 8, accumulator: 24}
levels:
  - {memory: dram, width: 64, read_pj: 0.64 nJ, write_pj: 700, bandwidth: 1 GB/s}
  - {memory: sram, component: macro, size: 1 KiB, width: 32, bandwidth: {read: 8 B/cycle, write: 32}}
  - {array: lanes, size: 4, allow: [filter]}
  - {memory: sums, size: 4 elements, holds: [output], width: 24, read_pj: 100 fJ, write_pj: 0.12}
  - {compute: mac, pj: 0.25, area_mm2: 0.001}
units:
  - {compute: vector, below: sram, lanes: 2, pj: 0.5}
