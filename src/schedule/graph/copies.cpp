#include "schedule/graph/copies.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "schedule/fusion/geometry.h"

namespace tilewright::schedule {
namespace {

Count elements_of(const Network& network, int tensor) {
  return product_of(network.tensors[tensor].shape.value());
}

// Each part is an operand for which the other parts are padding.
std::optional<Layer> join(const Network& network, const Operator& op, std::vector<int> parts) {
  const std::vector<Count>& shape = network.tensors[op.outputs[0]].shape.value();
  std::erase_if(parts, [&](int part) { return elements_of(network, part) == 0; });
  if (std::ssize(parts) >= kMaxOperands) return std::nullopt;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Layer layer = copy_layer(op.name, op.op, shape);
    const Operand whole = layer.operands.back();
    layer.operands.pop_back();
    layer.operands[0].tensor = op.outputs[0];
    Count before = 0;
    for (const int part : parts) {
      std::vector<Count> own = network.tensors[part].shape.value();
      if (own.size() != shape.size()) return std::nullopt;
      const Count extent = std::exchange(own[axis], shape[axis]);
      if (own != shape) break;
      Operand& operand = layer.operands.emplace_back(whole);
      operand.name = fmt::format("I{}", layer.operands.size() - 1);
      operand.tensor = part;
      operand.indices[axis].pad_before = std::exchange(before, before + extent);
      operand.indices[axis].extent = extent;
    }
    if (before == shape[axis] && layer.operands.size() == parts.size() + 1) return layer;
  }
  return std::nullopt;
}

// The shapes tell which axis goes where, unless two long ones have one extent.
std::optional<Layer> transpose(const Network& network, const Operator& op, int source) {
  const std::vector<Count>& from = network.tensors[source].shape.value();
  const std::vector<Count>& to = network.tensors[op.outputs[0]].shape.value();
  if (kind_of(op) != "transpose" || op.outputs.size() > 1 || from.empty() ||
      !std::ranges::is_permutation(from, to)) {
    return std::nullopt;
  }
  Layer layer = copy_layer(op.name, op.op, to);
  layer.operands[0].tensor = op.outputs[0];
  layer.operands[1].tensor = source;
  std::vector<Count> left = to;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] > 1 && std::ranges::count(to, from[axis]) > 1) return std::nullopt;
    const auto place = std::ranges::find(left, from[axis]) - left.begin();
    left[place] = 0;
    layer.operands[1].indices[axis] = layer.operands[0].indices[place];
  }
  return layer;
}

// It reads of each source as much as it writes, or all where that is less.
Layer shuffle(const Network& network, const std::string& name, const Operator& op, int output,
              const std::vector<int>& sources) {
  const Count written = elements_of(network, output);
  Layer layer = copy_layer(name, op.op, {written});
  const Operand whole = layer.operands.back();
  layer.operands.pop_back();
  layer.operands[0].tensor = output;
  for (const int source : sources) {
    if (elements_of(network, source) == 0) continue;
    Operand& operand = layer.operands.emplace_back(whole);
    operand.name = fmt::format("I{}", layer.operands.size() - 1);
    operand.tensor = source;
    operand.indices[0].extent = std::min(written, elements_of(network, source));
  }
  return layer;
}

}  // namespace

std::string kind_of(const Operator& op) {
  std::string kind;
  for (const unsigned char letter : op.op) {
    if (letter != '_') kind += static_cast<char>(std::tolower(letter));
  }
  return kind;
}

Layer copy_layer(const std::string& name, const std::string& op, const std::vector<Count>& shape) {
  Layer layer{.name = name, .op = op, .kind = LayerKind::elementwise};
  std::vector<Index> indices;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    layer.dimensions.push_back({fmt::format("d{}", axis), shape[axis]});
    indices.push_back({{{axis, 1}}});
  }
  layer.operands = {{"O", Role::output, indices}, {"I", Role::input, indices}};
  return layer;
}

std::vector<Copy> copies_of(const Network& network, const Operator& op) {
  // clang-format off
  static const std::set<std::string_view> kJoins{"concat", "concatenation", "pack"};
  static const std::set<std::string_view> kShuffles{
      "batchtospacend", "broadcastto", "centercroppad", "depthtospace", "embeddinglookup", "expand",
      "gather", "gatherelements", "gathernd", "mirrorpad", "pad", "padv2", "resizenearestneighbor",
      "reversev2", "slice", "spacetobatchnd", "spacetodepth", "split", "splitv", "stridedslice",
      "tile", "transpose", "unpack"};
  // clang-format on
  const std::string kind = kind_of(op);
  const bool joins = kJoins.contains(kind);
  if ((!joins && !kShuffles.contains(kind)) || op.outputs.empty() || !op.calls.empty()) return {};

  // Constants beside the data, such as an axis or a permutation, only steer the operator.
  const std::size_t data = op.op == "SPLIT" || kind == "embeddinglookup" ? 1 : 0;
  std::vector<int> sources;
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const int input = op.inputs[i];
    if (input < 0) continue;
    const bool steers = network.tensors[input].storage == Storage::constant;
    if (joins || i == data || !steers) sources.push_back(input);
  }
  const auto unknown = [&](int tensor) { return tensor < 0 || !network.tensors[tensor].shape; };
  if (sources.empty() || std::ranges::any_of(sources, unknown) ||
      std::ranges::any_of(op.outputs, unknown)) {
    return {};
  }
  if (elements_of(network, op.outputs[0]) > 0) {
    const std::optional<Layer> layer =
        joins ? join(network, op, sources) : transpose(network, op, sources.front());
    if (layer) return {{*layer}};
  }
  std::vector<Copy> copies;
  for (std::size_t o = 0; o < op.outputs.size(); ++o) {
    if (elements_of(network, op.outputs[o]) == 0) continue;
    const std::string name = op.outputs.size() == 1 ? op.name : fmt::format("{}/{}", op.name, o);
    copies.push_back({shuffle(network, name, op, op.outputs[o], sources), false});
  }
  return copies;
}

}  // namespace tilewright::schedule
