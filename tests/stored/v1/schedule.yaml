version: 1
network: small
chip: small_npu_1
free_fusions: true
loads: false
tensors:
  - {name: conv.I, memory: dram, offset: 304, size: 256, bits: 8, shape: [8, 8, 4]}
  - {name: conv.W, memory: dram, offset: 0, size: 288, bits: 8, shape: [8, 3, 3, 4]}
  - {name: relu, memory: sram, offset: 0, size: 512, bits: 8, shape: [8, 8, 8]}
  - {name: no.W, memory: dram, offset: 288, size: 16, bits: 4, shape: [4, 8]}
  - {name: no, memory: dram, offset: 304, size: 256, bits: 8, shape: [8, 8, 4]}
groups:
  - steps:
      - name: conv
        op: Einsum
        riders: [relu]
        operands:
          - {name: O, tensor: relu, memory: sram}
          - {name: W, tensor: conv.W, memory: dram}
          - {name: I, tensor: conv.I, memory: dram}
        kernels:
          - runs: 1
            sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
            nest:
              - keep: {dram: [weight, input]}
              - keep: {sram: [input, output]}
              - for: {k: 2}
              - keep: {sram: [weight]}
              - for: {y: 8}
              - for: {x: 8}
              - keep: {sums: [output]}
              - for: {c: 4}
              - for: {r: 3}
              - for: {s: 3}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: W, memory: sram, unit: bits, offset: 6144, size: 1152}
              - {operand: I, memory: sram, unit: bits, offset: 4096, size: 2048}
  - steps:
      - name: no
        op: Einsum
        operands:
          - {name: O, tensor: no, memory: dram}
          - {name: W, tensor: no.W, memory: dram}
          - {name: I, tensor: relu, memory: sram}
        kernels:
          - runs: 1
            sizes: {y: 8, x: 8, k: 4, c: 8}
            nest:
              - keep: {dram: [weight, output]}
              - keep: {sram: [weight, input]}
              - for: {y: 8}
              - for: {x: 8}
              - keep: {sums: [output]}
              - for: {c: 8}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: W, memory: sram, unit: bits, offset: 4096, size: 128}
