mappings:
  - layer: conv
    divisors: true
    levels: {lanes: {factors: {k: 2}}}
