version: 1
name: eyeriss
description: "The row-stationary Eyeriss chip, with 168 16-bit MACs"
clock_mhz: 200
precision: {weight: 16, input: 16, output: 16, accumulator: 16}
levels:
  - memory: dram
    holds: [weight, input, output]
    width: 64
    read_pj: 512
    write_pj: 512
    compression: {input: {drops_zeros: true, index_bits: 5.33}, output: {drops_zeros: true, index_bits: 5.33}}
    ports:
      - {name: read_write, bandwidth: 19.2, carries: [fills, reads, updates, drains]}
  - memory: global_buffer
    size: 108 KiB
    holds: [input, output]
    width: 64
    read_pj: 18.18
    write_pj: 14.14
    ports:
      - {name: read, bandwidth: 256, carries: [reads, drains]}
      - {name: write, bandwidth: 256, carries: [fills, updates]}
  - {array: columns, size: 14}
  - {array: rows, size: 12}
  - memory: input_pad
    size: 12 elements
    holds: [input]
    width: 16
    read_pj: 0.202
    write_pj: 0.177
  - memory: weight_pad
    size: 225 elements
    holds: [weight]
    width: 16
    read_pj: 1.977
    write_pj: 1.882
  - memory: sum_pad
    size: 24 elements
    holds: [output]
    width: 16
    read_pj: 0.251
    write_pj: 0.219
  - {compute: mac, pj: 0.208, overlap: 0.35, zeros: {input: [gate]}}
units:
  - below: global_buffer
    runs: [elementwise]
    levels:
      - {array: vector_lanes, size: 4}
      - {compute: vector, pj: 0.208}
constraints: {bypass: false, levels: {columns: {allow: [row, filter, group]}, rows: {allow: [row_tap, channel, filter, group]}, vector_lanes: {most_dimensions: 1}}}
