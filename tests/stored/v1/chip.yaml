version: 1
name: small_npu_1
description: small_npu with sram.size 1024 B
clock_mhz: 500
process_nm: 22
precision: {weight: 8, input: 8, output: 8, accumulator: 24}
levels:
  - memory: dram
    holds: [weight, input, output]
    width: 64
    read_pj: 640
    write_pj: 700
    ports:
      - {name: read_write, bandwidth: 16, carries: [fills, reads, updates, drains]}
  - memory: sram
    size: 1024 B
    holds: [weight, input, output]
    width: 32
    read_pj: 2.8284271247461903
    write_pj: 4.242640687119286
    leakage_pj: 0.04
    area_mm2: 0.004
    ports:
      - {name: read, bandwidth: 64, carries: [reads, drains]}
      - {name: write, bandwidth: 32, carries: [fills, updates]}
  - {array: lanes, size: 4}
  - memory: sums
    size: 4 elements
    holds: [output]
    width: 24
    read_pj: 0.1
    write_pj: 0.12
    area_mm2: 0.00021807974369157394
  - {compute: mac, pj: 0.25, area_mm2: 0.001}
units:
  - below: sram
    runs: [pooling, elementwise]
    levels:
      - {array: vector_lanes, size: 2}
      - {compute: vector, pj: 0.5, area_mm2: 0.0002218}
constraints: {levels: {lanes: {allow: [filter]}}}
