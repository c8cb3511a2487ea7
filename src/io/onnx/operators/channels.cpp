#include "io/onnx/operators/channels.h"

#include <algorithm>

#include "core/mapping/arrangement.h"

namespace tilewright::onnx_import {
namespace {

constexpr int kRank = 3;
constexpr int kChannels = 1;

}  // namespace

void name_channels(Network& network) {
  std::vector<bool> channels_first(network.tensors.size());
  const auto follows = [&](const Operand& operand) {
    return operand.role == Role::input && operand.tensor >= 0 && channels_first[operand.tensor] &&
           operand.indices.size() == kRank;
  };
  for (Subgraph& graph : network.subgraphs) {
    for (Operator& op : graph.operators) {
      for (Layer& layer : op.layers) {
        if (layer.kind == LayerKind::elementwise && layer.dimensions.size() == kRank &&
            !layer.find_dimension("c") && std::ranges::any_of(layer.operands, follows)) {
          layer.dimensions[kChannels].name = "c";
        }
        const Operand& output = layer.output();
        if (output.tensor < 0) continue;
        channels_first[output.tensor] =
            output.indices.size() == kRank && depth_axis(layer, output) == kChannels;
      }
    }
  }
}

}  // namespace tilewright::onnx_import
