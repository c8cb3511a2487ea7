#include "commands/job/batch.h"

#include <algorithm>
#include <array>

#include "io/text/yaml.h"

namespace tilewright {
namespace {

// 1 where the inputs and outputs do not agree on it.
Count leading_extent(const Network& network) {
  std::optional<Count> extent;
  const Subgraph& graph = network.subgraphs.front();
  for (const std::vector<int>* ends : {&graph.inputs, &graph.outputs}) {
    for (const int id : *ends) {
      if (id < 0) continue;
      const auto& shape = network.tensors[id].shape;
      // Settings, such as a length, and tables that all entries share have no batch.
      if (!shape || shape->size() < 2 || (ends == &graph.inputs && shape->front() == 1)) continue;
      if (extent && *extent != shape->front()) return 1;
      extent = shape->front();
    }
  }
  return std::max<Count>(1, extent.value_or(1));
}

// A batch may share a dimension with others, as with the tokens of a flattened product.
bool keeps_apart(const Layer& layer, int d, Count batch) {
  const Dimension& dimension = layer.dimensions[d];
  if (dimension.sequential || dimension.size % batch != 0) return false;
  return std::ranges::all_of(layer.operands, [&](const Operand& operand) {
    const Index* index = operand.index_with(d);
    return index != nullptr ? index->terms.size() == 1 : operand.role == Role::weight;
  });
}

bool is_named_batch(const Dimension& dimension) {
  return std::ranges::any_of(std::array{"b", "n", "batch"},
                             [&](const char* name) { return same_word(dimension.name, name); });
}

}  // namespace

Count batch_of(const Job& job) {
  if (job.network.subgraphs.empty()) return 1;
  const Count batch = leading_extent(job.network);
  if (batch == 1) return 1;
  bool named = job.workload_format == "ONNX" || job.workload_format == "TFLite";
  for (const Layer* layer : layers_of(job.network)) {
    bool kept = layer->kind != LayerKind::product;
    for (int d = 0; d < std::ssize(layer->dimensions); ++d) {
      if (!keeps_apart(*layer, d, batch)) continue;
      kept = true;
      const Index* index = layer->output().index_with(d);
      named = named ||
              (is_named_batch(layer->dimensions[d]) && index == &layer->output().indices.front());
    }
    if (!kept) return 1;
  }
  return named ? batch : 1;
}

}  // namespace tilewright
