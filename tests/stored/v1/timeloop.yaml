problem:
  version: 0.4
  shape:
    name: no
    dimensions: ["y", "x", "k", "c"]
    coefficients: []
    data_spaces:
      - {name: Outputs, projection: [[["y"]], [["x"]], [["k"]]], read_write: true}
      - {name: Weights, projection: [[["k"]], [["c"]]]}
      - {name: Inputs, projection: [[["y"]], [["x"]], [["c"]]]}
  instance: {"y": 8, "x": 8, "k": 4, "c": 8}
mapping:
  - target: dram
    type: temporal
    factors: y=1 x=1 k=1 c=1
    permutation: "yxkc"
  - target: dram
    type: dataspace
    keep: [Outputs, Weights, Inputs]
    bypass: []
  - target: sram
    type: temporal
    factors: y=2 x=8 k=1 c=1
    permutation: "yxkc"
  - target: sram
    type: dataspace
    keep: [Weights]
    bypass: [Outputs, Inputs]
  - target: sums
    type: temporal
    factors: y=4 x=1 k=1 c=8
    permutation: "ycxk"
  - target: sums
    type: dataspace
    keep: [Outputs]
    bypass: [Weights, Inputs]
  - target: lanes
    type: spatial
    factors: y=1 x=1 k=4 c=1
    permutation: "kyxc"
    split: 4
