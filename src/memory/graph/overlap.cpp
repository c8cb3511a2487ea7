// When the output element at byte `w` is begun, all before `w` is written. If `r` is the lowest
// input byte that it reads, the output must start at least `w - r` bytes below the input. The
// distance is the largest such difference.
#include "memory/graph/overlap.h"

#include <algorithm>
#include <vector>

namespace tilewright {
namespace {

// A cascade is replayed in at most so many stripes. Coarser ones give a longer, still safe
// distance.
constexpr Count kMaxStripes = 4096;

// An axis of the output. At index i, the lowest byte read is `stride * max(0, slope * i - pad)`
// higher than at index 0. It never falls, and the input's other axes are independent of it.
struct Axis {
  Count size = 1;
  Count output_stride = 0;
  Count input_stride = 0;
  Count slope = 0;
  Count pad = 0;

  Count lowest(Count index) const {
    return times(input_stride, std::max<Count>(0, slope * index - pad));
  }
};

struct Walk {
  std::vector<Axis> axes;  // Outermost first.
  Count bytes = 0;         // Of the output.
};

Count extent_of(const Layer& layer, const Index& index) {
  Count reach = 1 - index.pad_before;
  for (const Term& term : index.terms) {
    reach += term.coefficient * (layer.dimensions[term.dimension].size - 1);
  }
  return index.extent.value_or(reach);
}

// The bytes between neighbours along each index, if the indices cover the tensor exactly.
std::optional<std::vector<Count>> strides_of(const Layer& layer, const Operand& operand,
                                             const Tensor& tensor) {
  if (!tensor.shape || tensor.bits == 0 || tensor.bits % 8 != 0) return std::nullopt;
  std::vector<Count> strides(operand.indices.size());
  Count stride = tensor.bits / 8;
  for (std::size_t a = strides.size(); a-- > 0;) {
    strides[a] = stride;
    stride = times(stride, extent_of(layer, operand.indices[a]));
  }
  const Count bytes = times(tensor.bits / 8, product_of(*tensor.shape));
  return stride == bytes ? std::optional(strides) : std::nullopt;
}

bool has_one_output(const Operator& op) {
  return op.outputs.size() == 1 && op.outputs.front() >= 0 && op.calls.empty();
}

std::optional<Walk> walk_of(const Network& network, const Operator& op, int input) {
  if (op.overwrite != Overwrite::by_layers || op.layers.size() != 1 || !has_one_output(op))
    return {};
  const Layer& layer = op.layers.front();
  const Operand& output = layer.output();
  if (output.tensor != op.outputs.front() || std::ranges::count(op.inputs, input) != 1 ||
      std::ranges::count(layer.operands, input, &Operand::tensor) != 1 ||
      std::ranges::any_of(layer.dimensions, &Dimension::sequential)) {
    return {};
  }
  const Operand& source = *std::ranges::find(layer.operands, input, &Operand::tensor);
  const auto output_strides = strides_of(layer, output, network.tensors[output.tensor]);
  const auto input_strides = strides_of(layer, source, network.tensors[input]);
  if (!output_strides || !input_strides) return {};

  Walk walk{.bytes = network.tensors[output.tensor].bits / 8};
  std::vector<bool> driven(source.indices.size());
  for (std::size_t a = 0; a < output.indices.size(); ++a) {
    const Index& index = output.indices[a];
    if (index.terms.size() != 1 || index.terms[0].coefficient != 1 || index.pad_before != 0)
      return {};
    const int dimension = index.terms[0].dimension;
    Axis axis{.size = extent_of(layer, index), .output_stride = (*output_strides)[a]};
    if (const Index* read = source.index_with(dimension)) {
      const std::size_t at = read - source.indices.data();
      if (driven[at]) return {};
      driven[at] = true;
      axis.input_stride = (*input_strides)[at];
      axis.slope = std::ranges::find(read->terms, dimension, &Term::dimension)->coefficient;
      axis.pad = read->pad_before;
    }
    walk.bytes = times(walk.bytes, axis.size);
    walk.axes.push_back(axis);
  }
  return walk;
}

// The difference is a sum over axes, and each term is concave: its top is at an end or at the bend.
Count exact_distance(const Walk& walk) {
  Count distance = 0;
  for (const Axis& axis : walk.axes) {
    const Count bend = axis.slope > 0 ? axis.pad / axis.slope : 0;
    Count best = 0;
    for (const Count candidate : {bend, bend + 1, axis.size}) {
      const Count index = std::min(candidate, axis.size - 1);
      best = std::max(best, index * axis.output_stride - axis.lowest(index));
    }
    distance += best;
  }
  return distance;
}

// The lowest input byte that the outputs from `byte` on read. A later output has a higher index on
// some axis and the same on those outside it, so the least of them has 0 on those inside.
Count lowest_to_read(const Walk& walk, Count byte) {
  byte = std::min(byte, walk.bytes - 1);
  Count outer = 0;
  Count lowest = kUnlimited;
  for (const Axis& axis : walk.axes) {
    const Count index = byte / axis.output_stride % axis.size;
    if (index + 1 < axis.size) lowest = std::min(lowest, outer + axis.lowest(index + 1));
    outer += axis.lowest(index);
  }
  return std::min(lowest, outer);
}

Count replayed_distance(const std::vector<Walk>& walks) {
  const Count bytes = walks.back().bytes;
  const Count stripe = ceil_div(bytes, kMaxStripes);
  Count distance = 0;
  for (Count begun = 0; begun < bytes; begun += stripe) {
    Count needed = begun;
    for (auto walk = walks.rbegin(); walk != walks.rend(); ++walk)
      needed = lowest_to_read(*walk, needed);
    distance = std::max(distance, std::min(begun + stripe, bytes) - needed);
  }
  return distance;
}

// Padding with a constant copies the input in order, so the output leads by at most all the
// padding.
std::optional<Count> padding_distance(const Network& network, const Operator& op, int input) {
  if (op.overwrite != Overwrite::by_layers || !has_one_output(op) || op.inputs.front() != input ||
      std::ranges::count(op.inputs, input) != 1) {
    return std::nullopt;
  }
  const Tensor& from = network.tensors[input];
  const Tensor& to = network.tensors[op.outputs.front()];
  if (!from.shape || !to.shape || from.bits != to.bits || to.bits % 8 != 0) return std::nullopt;
  const Count added = product_of(*to.shape) - product_of(*from.shape);
  return added >= 0 ? std::optional(times(added, to.bits / 8)) : std::nullopt;
}

bool same_storage(const Tensor& a, const Tensor& b) {
  return a.shape && b.shape && a.bits == b.bits && product_of(*a.shape) == product_of(*b.shape);
}

}  // namespace

bool works_in_place(const Network& network, const Operator& op, int input) {
  if (!has_one_output(op) ||
      !same_storage(network.tensors[input], network.tensors[op.outputs[0]])) {
    return false;
  }
  if (op.treatment == Treatment::view) return input == op.inputs.front();
  if (op.overwrite != Overwrite::by_layers) return op.overwrite == Overwrite::in_place;
  // Earlier layers, such as a softmax's sums, have finished reading when the last one writes.
  if (op.layers.empty()) return false;
  const Layer& last = op.layers.back();
  const auto writes = [&](const Layer& layer) { return layer.output().tensor == op.outputs[0]; };
  const auto apart = [&](const Operand& operand) {
    return operand.tensor == input && operand.indices != last.output().indices;
  };
  return last.kind == LayerKind::elementwise && writes(last) &&
         std::ranges::count_if(op.layers, writes) == 1 &&
         std::ranges::count(last.operands, input, &Operand::tensor) > 0 &&
         std::ranges::none_of(last.operands, apart);
}

std::optional<Count> overlap_distance(const Network& network, std::span<const Operator> chain,
                                      int input) {
  if (chain.size() == 1 && chain.front().op == "PAD")
    return padding_distance(network, chain.front(), input);
  std::vector<Walk> walks;
  int source = input;
  for (const Operator& op : chain) {
    std::optional<Walk> walk = walk_of(network, op, source);
    if (!walk || walk->bytes == 0) return std::nullopt;
    walks.push_back(std::move(*walk));
    // A second reader of a link, as in a residual block, would need older input.
    const auto reads_link = [&](const Operator& other) {
      return std::ranges::count(other.inputs, source) > 0;
    };
    if (std::ranges::count_if(chain, reads_link) > 1) return std::nullopt;
    source = op.outputs.front();
  }
  return walks.size() == 1 ? exact_distance(walks.front()) : replayed_distance(walks);
}

}  // namespace tilewright
