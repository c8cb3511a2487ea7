version: 1
name: small
tensors:
  - {name: conv, shape: [8, 8, 8], bits: 8}
  - {name: conv.W, shape: [8, 3, 3, 4], bits: 8, storage: constant}
  - {name: conv.I, shape: [8, 8, 4], bits: 8}
  - {name: relu, shape: [8, 8, 8], bits: 8}
  - {name: no, shape: [8, 8, 4], bits: 8}
  - {name: no.W, shape: [4, 8], bits: 4, storage: constant}
inputs: [conv.I]
outputs: [no]
layers:
  - name: conv
    op: Einsum
    einsum: "O[y,x,k] += W[k,r,s,c] * I[y+r,x+s,c]"
    sizes: {y: 8, x: 8, k: 8, c: 4, r: 3, s: 3}
    bits: {O: 8, W: 8, I: 8}
    shape: {I: [8, 8, null]}
    pad: {I: [[1, 1], [1, 1], 0]}
    from: {W: conv.W, I: conv.I}
    to: conv
  - name: relu
    op: Relu
    einsum: "O[y,x,k] = I[y,x,k]"
    sizes: {y: 8, x: 8, k: 8}
    bits: {O: 8, I: 8}
    from: {I: conv}
    to: relu
  - name: no
    op: Einsum
    einsum: "O[y,x,k] += W[k,c] * I[y,x,c]"
    sizes: {y: 8, x: 8, k: 4, c: 8}
    bits: {O: 8, W: 4, I: 8}
    from: {W: no.W, I: relu}
    to: no
