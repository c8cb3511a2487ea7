version: 1
mappings:
- layer: conv
  nest:
  - keep:
      dram: [weight, input, output]
  - keep:
      sram: [input]
  - for: {k: 2}
  - keep:
      sram: [weight]
  - for: {y: 8}
  - for: {x: 8}
  - keep:
      sums: [output]
  - for: {c: 4}
  - for: {r: 3}
  - for: {s: 3}
  - unroll:
      lanes: {k: 4}
- layer: relu
  nest:
  - keep:
      dram: [input, output]
  - for: {y: 8}
  - for: {x: 8}
  - for: {k: 8}
- layer: 'no'
  nest:
  - keep:
      dram: [weight, input, output]
  - keep:
      sram: [weight]
  - for: {y: 8}
  - for: {x: 8}
  - keep:
      sums: [output]
  - for: {c: 8}
  - unroll:
      lanes: {k: 4}
