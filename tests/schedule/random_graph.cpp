#include "random_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/workload/einsum.h"

namespace tilewright::schedule {
namespace {

using Shape = std::vector<Count>;

// Feature maps are [rows, columns, channels].
class GraphMaker {
 public:
  GraphMaker(Random& random, int most_side) : random_(random), most_side_(most_side) {
    network_.name = "random";
    network_.subgraphs.emplace_back();
    const Shape shape{random.between(3, most_side), random.between(1, most_side),
                      random.between(1, 3)};
    maps_.push_back(tensor(shape));
    graph().inputs = maps_;
  }

  Network make(int operators) {
    while (std::ssize(graph().operators) < operators) {
      const int source = random_.percent(75) ? maps_.back() : random_.one_of(maps_);
      const int kind = random_.between(0, 99);
      maps_.push_back(kind < 8    ? bottleneck(source)
                      : kind < 45 ? window(source)
                      : kind < 55 ? activation(source)
                      : kind < 72 ? add(source)
                      : kind < 82 ? concatenate(source)
                      : kind < 90 ? window(pad(source))
                      : kind < 95 ? attend(source)
                                  : unknown(source));
    }
    for (const int map : maps_) {
      const auto reads = [&](const Operator& op) { return std::ranges::count(op.inputs, map) > 0; };
      if (std::ranges::none_of(graph().operators, reads)) graph().outputs.push_back(map);
    }
    return network_;
  }

 private:
  Subgraph& graph() { return network_.subgraphs[0]; }
  Shape shape_of(int tensor) const { return network_.tensors[tensor].shape.value(); }

  int tensor(const Shape& shape, Storage storage = Storage::activation) {
    network_.tensors.push_back(
        {.name = fmt::format("t{}", network_.tensors.size()), .shape = shape, .storage = storage});
    return static_cast<int>(network_.tensors.size()) - 1;
  }

  Operator& op(const std::string& kind, const std::vector<int>& inputs, const Shape& output) {
    const std::string name = fmt::format("{}{}", kind, graph().operators.size());
    return graph().operators.emplace_back(Operator{.name = name,
                                                   .op = kind,
                                                   .treatment = Treatment::not_modelled,
                                                   .inputs = inputs,
                                                   .outputs = {tensor(output)}});
  }

  // The sizes are in the order in which the einsum names its dimensions.
  Layer& layer(const std::string& einsum, const Shape& sizes, const std::vector<int>& inputs) {
    Layer made = parse_einsum(einsum);
    for (std::size_t d = 0; d < sizes.size(); ++d) made.dimensions.at(d).size = sizes[d];
    Shape output;
    for (const Index& index : made.output().indices)
      output.push_back(sizes[index.terms[0].dimension]);
    Operator& added = op("Layer", inputs, output);
    added.treatment = Treatment::modelled;
    made.name = added.name;
    made.operands[0].tensor = added.outputs[0];
    for (std::size_t i = 0; i < inputs.size(); ++i) made.operands[i + 1].tensor = inputs[i];
    return added.layers.emplace_back(std::move(made));
  }

  int window(int source) {
    const Shape in = shape_of(source);
    Shape out(2);
    Shape taps(2);
    Shape before(2);
    std::vector<std::string> indices;
    for (const int axis : {0, 1}) {
      const int stride = random_.percent(25) ? 2 : 1;
      const int dilation = random_.percent(15) ? 2 : 1;
      taps[axis] = std::min<Count>(random_.between(1, 3), ceil_div(in[axis], dilation));
      const int reach = (dilation * static_cast<int>(taps[axis] - 1)) + 1;
      before[axis] = random_.between(0, reach / 2);
      out[axis] = ((in[axis] + before[axis] + random_.between(0, reach / 2) - reach) / stride) + 1;
      indices.push_back(fmt::format("{}*{}+{}*{}", stride, "yx"[axis], dilation, "rs"[axis]));
    }
    const std::string input = fmt::format("I[{},{},c]", indices[0], indices[1]);
    const Count filters = random_.between(1, 4);
    const int kind = random_.between(0, 9);
    Layer& made =
        kind < 6 ? layer("O[y,x,k] += W[k,r,s,c] * " + input,
                         {out[0], out[1], filters, taps[0], taps[1], in[2]},
                         {tensor({filters, taps[0], taps[1], in[2]}, Storage::constant), source})
        : kind < 8
            ? layer("O[y,x,c] += W[r,s,c] * " + input, {out[0], out[1], in[2], taps[0], taps[1]},
                    {tensor({taps[0], taps[1], in[2]}, Storage::constant), source})
            : layer("O[y,x,c] max= " + input, {out[0], out[1], in[2], taps[0], taps[1]}, {source});
    for (const int axis : {0, 1}) {
      made.operands.back().indices[axis].pad_before = before[axis];
      made.operands.back().indices[axis].extent = in[axis];
    }
    return made.output().tensor;
  }

  // Many channels between few, as in a feed-forward pair.
  int bottleneck(int source) {
    const auto mix = [&](int from, Count filters) {
      const Shape in = shape_of(from);
      Layer& made = layer("O[y,x,k] += W[k,c] * I[y,x,c]", {in[0], in[1], filters, in[2]},
                          {tensor({filters, in[2]}, Storage::constant), from});
      made.partial_bits = random_.percent(70) ? 8 : 16;
      return made.output().tensor;
    };
    const int wide = mix(source, random_.between(4, 4 * most_side_));
    return mix(wide, random_.between(1, 2));
  }

  int activation(int source) {
    const Shape shape = shape_of(source);
    if (random_.percent(50)) return layer("O[y,x,c] = I[y,x,c]", shape, {source}).output().tensor;
    const int bias = tensor({shape[2]}, Storage::constant);
    return layer("O[y,x,c] = I[y,x,c] + B[c]", shape, {source, bias}).output().tensor;
  }

  // An earlier map that agrees in the first so many axes, or else the same one.
  int partner(int source, int axes) {
    std::vector<int> partners;
    for (const int map : maps_) {
      const Shape own = shape_of(map);
      if (map != source && std::equal(own.begin(), own.begin() + axes, shape_of(source).begin())) {
        partners.push_back(map);
      }
    }
    return partners.empty() ? source : random_.one_of(partners);
  }

  int add(int source) {
    int branch = partner(source, 3);
    if (branch == source) {
      const Shape shape = shape_of(source);
      Layer& made =
          layer("O[y,x,k] += W[k,r,c] * I[y+r-1,x,c]", {shape[0], shape[1], shape[2], 3, shape[2]},
                {tensor({shape[2], 3, shape[2]}, Storage::constant), source});
      made.operands.back().indices[0].extent = shape[0];
      branch = made.output().tensor;
    }
    return layer("O[y,x,c] = A[y,x,c] + B[y,x,c]", shape_of(source), {branch, source})
        .output()
        .tensor;
  }

  int concatenate(int source) {
    const int other = partner(source, 2);
    Shape shape = shape_of(source);
    shape[2] += shape_of(other)[2];
    return op("Concat", {source, other}, shape).outputs[0];
  }

  int pad(int source) {
    Shape shape = shape_of(source);
    const Shape before{random_.between(0, 1), random_.between(0, 1), 0};
    for (const int axis : {0, 1}) shape[axis] += before[axis] + random_.between(0, 1);
    Operator& added = op("Pad", {source}, shape);
    added.pad_before = before;
    return added.outputs[0];
  }

  // Rows attend to one another, through a view that merges the other axes.
  int attend(int source) {
    const Shape shape = shape_of(source);
    const Count rows = shape[0];
    const Count width = shape[1] * shape[2];
    const auto view = [&](int from, const Shape& to) {
      Operator& added = op("Reshape", {from}, to);
      added.treatment = Treatment::view;
      return added.outputs[0];
    };
    const int flat = view(source, {rows, width});
    const int scores =
        layer("O[t,u] += K[u,e] * Q[t,e]", {rows, rows, width}, {flat, flat}).output().tensor;
    const int sums = layer("O[t] += I[t,u]", {rows, rows}, {scores}).output().tensor;
    const int shares =
        layer("O[t,u] = E[t,u] / S[t]", {rows, rows}, {scores, sums}).output().tensor;
    return view(
        layer("O[t,e] += V[u,e] * P[t,u]", {rows, width, rows}, {flat, shares}).output().tensor,
        shape);
  }

  int unknown(int source) {
    const Shape in = shape_of(source);
    if (random_.percent(30)) return op("Custom", {source}, in).outputs[0];
    Shape turned = in;
    random_.shuffle(turned);
    return op("Transpose", {source}, turned).outputs[0];
  }

  Random& random_;
  int most_side_;
  Network network_;
  std::vector<int> maps_;
};

Memory memory(const std::string& name, Count bytes, double pj, RoleSet holds, double bandwidth) {
  Memory made{.name = name, .size = bytes == kUnlimited ? bytes : 8 * bytes, .holds = holds};
  made.pj.values.fill(pj);
  if (bandwidth > 0) {
    Port& port = made.ports.emplace_back(Port{"port", bandwidth});
    for (const Role role : kRoles) port.carries[role].values.fill(holds[role]);
  }
  return made;
}

}  // namespace

Network random_graph(Random& random, int operators, int most_side) {
  return GraphMaker(random, most_side).make(operators);
}

Architecture random_small_chip(Random& random, Count most_buffer_bytes) {
  constexpr RoleSet kAll{{true, true, true}};
  constexpr RoleSet kWeights{{true, false, false}};
  constexpr RoleSet kActivations{{false, true, true}};
  Architecture chip{.name = "random"};
  const bool two_tops = random.percent(15);
  if (two_tops) chip.levels.emplace_back(memory("flash", kUnlimited, 32, kWeights, 8));
  chip.levels.emplace_back(memory("dram", kUnlimited, 64, two_tops ? kActivations : kAll, 16));
  const bool apart = random.percent(25);
  const Count bytes = random.between(16, static_cast<int>(most_buffer_bytes));
  chip.levels.emplace_back(memory("sram", bytes, 2, apart ? kActivations : kAll, 64));
  if (apart) chip.levels.emplace_back(memory("weights", random.between(4, 64), 1, kWeights, 0));
  if (random.percent(30)) chip.levels.emplace_back(Array{"lanes", 2});
  if (random.percent(70)) {
    chip.levels.emplace_back(memory("sums", 4, 0.25, RoleSet{{false, false, true}}, 0));
  }
  chip.levels.emplace_back(Compute{"mac", 0.5});
  chip.constraints.bypass = random.percent(50);
  validate(chip);
  return chip;
}

}  // namespace tilewright::schedule
