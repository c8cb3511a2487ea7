version: 1
network: small
chip: small_npu_1
free_fusions: true
loads: false
tensors:
  - {name: conv.I, memory: dram, offset: 304, size: 1024, bits: 8, shape: [16, 16, 4]}
  - {name: conv.W, memory: dram, offset: 0, size: 288, bits: 8, shape: [8, 3, 3, 4]}
  - {name: no.W, memory: dram, offset: 288, size: 16, bits: 4, shape: [4, 8]}
  - {name: no, memory: dram, offset: 1328, size: 1024, bits: 8, shape: [16, 16, 4]}
groups:
  - loops:
      - {dimension: y, size: 8, halo: keep}
      - {dimension: x, size: 8, halo: keep}
    buffers:
      - {name: relu, memory: sram, offset: 0, size: 512, bits: 8, shape: [16, 16, 8], window: [8, 8, 8]}
    held:
      - {name: conv.W, memory: sram, offset: 512, size: 288, bits: 8, shape: [8, 3, 3, 4]}
      - {name: no.W, memory: sram, offset: 800, size: 16, bits: 4, shape: [4, 8]}
    steps:
      - name: conv
        op: Einsum
        riders: [relu]
        operands:
          - {name: O, tensor: relu, memory: sram}
          - {name: W, tensor: conv.W, memory: sram}
          - {name: I, tensor: conv.I, memory: dram}
        slices:
          - dimension: y
            spans:
              - {first: 0, size: 8, stride: 0, tiles: 1}
              - {first: 8, size: 8, stride: 0, tiles: 1}
          - dimension: x
            spans:
              - {first: 0, size: 8, stride: 0, tiles: 1}
              - {first: 8, size: 8, stride: 0, tiles: 1}
        kernels:
          - runs: 1
            sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
            nest:
              - keep: {dram: [input]}
              - keep: {sram: [weight, output]}
              - for: {y: 8}
              - keep: {sram: [input]}
              - for: {x: 8}
              - for: {k: 2}
              - keep: {sums: [output]}
              - for: {c: 4}
              - for: {r: 3}
              - for: {s: 3}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: I, memory: sram, unit: bits, offset: 6528, size: 864}
          - runs: 1
            sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
            nest:
              - keep: {dram: [input]}
              - keep: {sram: [weight, output]}
              - for: {y: 8}
              - keep: {sram: [input]}
              - for: {x: 8}
              - for: {k: 2}
              - keep: {sums: [output]}
              - for: {c: 4}
              - for: {r: 3}
              - for: {s: 3}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: I, memory: sram, unit: bits, offset: 6528, size: 864}
          - runs: 1
            sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
            nest:
              - keep: {dram: [input]}
              - keep: {sram: [weight, output]}
              - for: {y: 8}
              - keep: {sram: [input]}
              - for: {x: 8}
              - for: {k: 2}
              - keep: {sums: [output]}
              - for: {c: 4}
              - for: {r: 3}
              - for: {s: 3}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: I, memory: sram, unit: bits, offset: 6528, size: 864}
          - runs: 1
            sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
            nest:
              - keep: {dram: [input]}
              - keep: {sram: [weight, output]}
              - for: {y: 8}
              - keep: {sram: [input]}
              - for: {x: 8}
              - for: {k: 2}
              - keep: {sums: [output]}
              - for: {c: 4}
              - for: {r: 3}
              - for: {s: 3}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
              - {operand: I, memory: sram, unit: bits, offset: 6528, size: 864}
      - name: no
        op: Einsum
        operands:
          - {name: O, tensor: no, memory: dram}
          - {name: W, tensor: no.W, memory: sram}
          - {name: I, tensor: relu, memory: sram}
        slices:
          - dimension: y
            spans:
              - {first: 0, size: 8, stride: 8, tiles: 2}
          - dimension: x
            spans:
              - {first: 0, size: 8, stride: 8, tiles: 2}
        kernels:
          - runs: 4
            sizes: {y: 8, x: 8, k: 4, c: 8}
            nest:
              - keep: {dram: [output]}
              - keep: {sram: [weight, input]}
              - for: {y: 8}
              - for: {x: 8}
              - keep: {sums: [output]}
              - for: {c: 8}
              - unroll: {lanes: {k: 4}}
            tiles:
              - {operand: O, memory: sums, unit: elements, offset: 0, size: 1}
