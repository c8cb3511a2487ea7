version: 1
mappings:
  - layer: conv
    divisors: true
    levels: {lanes: {factors: {k: 2}}}
  - layer: relu
  - layer: no
