# The TPU v4i with the prices of AccelForge's example, which are per bit. Sums have 8 bits there too.
version: 1
name: tpu_v4i
clock_mhz: 1050
precision: {accumulator: 8}
# In AccelForge, each core that shares a reduction starts its sums from zero, and reads none.
assume: {partial_sums_to_all: true}
levels:
  - {memory: main, width: 1, read_pj: 7.03, write_pj: 7.03, bandwidth: 614 GB/s}
  - {memory: global, size: 128 MiB, width: 1, read_pj: 1.88, write_pj: 2.36,
     bandwidth: {read: 2048 GB/s, write: 1024 GB/s}}
  - {array: cores, size: 4, multicast: false, reduction: false, least_utilization: 1}
  - {memory: local, size: 4 MiB, holds: [input, output], width: 1, read_pj: 0.249, write_pj: 0.293,
     bypass: false}
  - {array: columns, size: 128, allow: [filter]}
  - {array: rows, size: 128, allow: [channel]}
  - {memory: register, size: 1 element, holds: [weight], bypass: false}
  - {compute: mac, pj: 0.084}
units:
  - {compute: scalar, below: local, cycles: 0.0078125}
