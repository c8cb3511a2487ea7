#include "checks.h"

#include <algorithm>
#include <stdexcept>

#include "core/mapping/nest.h"
#include "io/native/write.h"

namespace tilewright::fuzz {
namespace {

constexpr std::size_t kMostTensorsWritten = 24;
constexpr std::size_t kMostLayersPosed = 3;

void require_indices(const std::vector<int>& indices, int least, std::size_t size) {
  const auto is_in_range = [&](int i) { return i >= least && i < static_cast<int>(size); };
  require(std::ranges::all_of(indices, is_in_range), "an index is out of range");
}

Job read_back(const std::string& text, std::vector<std::string> JobSources::*part) {
  JobSources sources{.held = {{"written", text}}};
  sources.*part = {"written"};
  try {
    Notices notices;
    return load_job(sources, {}, notices);
  } catch (const Error& error) {
    throw std::logic_error(std::string{"what was written is refused: "} + error.what() + "\n" +
                           text);
  }
}

void require_same(const std::string& first, const std::string& second) {
  require(first == second, "what was written reads back changed:\n" + first + "\n" + second);
}

void pose(const Layer& layer, const Job& job) {
  Notices notices;
  const Problem problem = make_problem(layer, job.chip.value());
  const LayerDirective directive = job.directive_for(problem, notices);
  if (!directive.mapping) return;
  const Nest nest = resolve(problem, *directive.mapping);
  write_mappings({to_mapping(problem, nest)});
}

}  // namespace

void require(bool holds, const std::string& breach) {
  if (!holds) throw std::logic_error(breach);
}

void check_network(const Network& network) {
  const std::size_t tensors = network.tensors.size();
  for (const Tensor& tensor : network.tensors) {
    const auto is_negative = [](Count size) { return size < 0; };
    require(!tensor.shape || std::ranges::none_of(*tensor.shape, is_negative),
            "a size is negative");
  }
  for (const Subgraph& graph : network.subgraphs) {
    require_indices(graph.inputs, 0, tensors);
    require_indices(graph.outputs, 0, tensors);
    for (const Operator& op : graph.operators) {
      require_indices(op.inputs, -1, tensors);
      require_indices(op.outputs, -1, tensors);
      require_indices(op.scratch, 0, tensors);
      require_indices(op.calls, 0, network.subgraphs.size());
    }
  }
  for (const Layer* layer : layers_of(network)) {
    validate(*layer);
    for (const Operand& operand : layer->operands) require_indices({operand.tensor}, -1, tensors);
  }
}

void check_round_trip(const Network& network) {
  if (network.subgraphs.empty() || network.tensors.size() > kMostTensorsWritten) return;
  const std::string text = write_workload(network);
  require_same(text, write_workload(read_back(text, &JobSources::workloads).network));
}

void check_round_trip(const Architecture& chip) {
  const std::string text = write_chip(chip);
  require_same(text, write_chip(read_back(text, &JobSources::architectures).chip.value()));
}

void check_job(const Job& job) {
  check_network(job.network);
  check_round_trip(job.network);
  if (job.chip) check_round_trip(*job.chip);
  std::vector<const Layer*> layers = layers_of(job.network);
  layers.resize(std::min(layers.size(), kMostLayersPosed));
  for (const Layer* layer : layers) {
    if (job.chip) pose(*layer, job);
  }
}

}  // namespace tilewright::fuzz
