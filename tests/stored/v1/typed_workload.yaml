name: small
dims: {n: 8}
layers:
  - name: conv
    einsum: "O[y,x,k] += W[k,r,s,c] * I[y+r,x+s,c]"
    sizes: {y: n, x: n, k: 8, c: 4, r: 3, s: 3}
    pad: {I: [1, 1, 0]}
  - {name: relu, op: Relu, einsum: "O[y,x,k] = I[y,x,k]", sizes: {y: n, x: n, k: 8}, from: {I: conv}}
  - name: "no"
    einsum: "O[y,x,k] += W[k,c] * I[y,x,c]"
    sizes: {y: n, x: n, k: 4, c: 8}
    bits: {W: int4}
    from: {I: relu}
