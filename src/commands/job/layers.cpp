#include "commands/job/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/text/yaml.h"

namespace tilewright {
namespace {

[[noreturn]] void refuse_name(const Network& network, const std::string& name) {
  std::vector<std::string> known;
  std::vector<std::string> containing;  // Exported names are long paths, so people give a part.
  for (const Layer* layer : layers_of(network)) {
    known.push_back(layer->name);
    if (layer->name.find(name) != std::string::npos) containing.push_back(layer->name);
  }
  throw BadInput({}, fmt::format("the workload has no layer '{}'", name),
                 known.empty() ? "" : suggest(name, containing.empty() ? known : containing));
}

std::set<const Layer*> layers_named(const Network& network, const std::string& name) {
  std::set<const Layer*> of_operator;
  for (const Subgraph& subgraph : network.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      for (const Layer& layer : op.layers) {
        if (layer.name == name) return {&layer};
        if (op.name == name) of_operator.insert(&layer);
      }
    }
  }
  if (of_operator.empty()) refuse_name(network, name);
  return of_operator;
}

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

// The inferences in one run: the leading axis of all inputs and outputs, if the layers treat its
// entries alike and apart. That is a batch by convention in an exported model. In a file of
// layers, its dimension must be named as one.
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

}  // namespace

std::vector<const Layer*> select_layers(const Network& network, const Selection& selection) {
  std::vector<const Layer*> layers = layers_of(network);
  if (selection.empty()) return layers;
  std::set<const Layer*> chosen;
  for (const std::string& name : selection) chosen.merge(layers_named(network, name));
  std::erase_if(layers, [&](const Layer* layer) { return !chosen.contains(layer); });
  return layers;
}

void at_layer(const Layer& layer, std::string_view subject, const std::function<void()>& work) {
  try {
    work();
  } catch (const BadInput& error) {
    if (!error.where().file.empty()) throw;
    throw BadInput(layer.where, fmt::format("{} '{}': {}", subject, layer.name, error.cause()),
                   error.remedy());
  }
}

const Architecture& chip_of(const Job& job) {
  if (!job.chip) throw BadInput({}, "no architecture is given", "name a built-in chip or a file");
  return *job.chip;
}

Result pose_problems(const Job& job, const Selection& selection) {
  Result result{.network = job.network.name,
                .chip = chip_of(job),
                .not_modelled = list_not_modelled(job.network)};
  for (const Layer* layer : select_layers(job.network, selection)) {
    at_layer(*layer, "layer",
             [&] { result.layers.push_back({make_problem(*layer, result.chip)}); });
  }
  if (result.layers.size() == layers_of(job.network).size()) result.batch = batch_of(job);
  return result;
}

std::vector<LayerDirective> read_directives(const Job& job, const Result& result,
                                            Notices& notices) {
  std::vector<LayerDirective> directives(result.layers.size());
  if (!job.directive_for) return directives;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const Problem& problem = result.layers[i].problem;
    at_layer(problem.layer, "layer", [&] { directives[i] = job.directive_for(problem, notices); });
  }
  return directives;
}

void Misfits::attempt(const Layer& layer, const std::function<void()>& work) {
  try {
    at_layer(layer, "layer", work);
  } catch (const Infeasible& error) {
    const std::string named = fmt::format("layer '{}'", layer.name);
    const bool names_it = error.cause().find(named) != std::string::npos;
    add(names_it ? error : Infeasible(error.where(), named + ": " + error.cause(), error.remedy()));
  }
}

void Misfits::throw_if_any() const {
  if (errors_.empty()) return;
  if (errors_.size() == 1) throw Infeasible(errors_.front());
  std::string cause = "several layers do not fit";
  for (const Infeasible& error : errors_) cause += fmt::format("\n{}", error.what());
  throw Infeasible({}, cause, "");
}

}  // namespace tilewright
