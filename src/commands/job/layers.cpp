#include "commands/job/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/mapping/alike.h"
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

void at_place(const std::string& name, const SourceLocation& where, std::string_view subject,
              const std::function<void()>& work) {
  try {
    work();
  } catch (const BadInput& error) {
    if (!error.where().file.empty()) throw;
    throw BadInput(where, fmt::format("{} '{}': {}", subject, name, error.cause()), error.remedy());
  }
}

LayerDirective directive_of(const Job& job, const Problem& problem, Notices& notices) {
  LayerDirective directive;
  if (job.directive_for) {
    at_layer(problem.layer, "layer", [&] { directive = job.directive_for(problem, notices); });
  }
  return directive;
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
  at_place(layer.name, layer.where, subject, work);
}

void at_layer(const NamedLayer& layer, std::string_view subject,
              const std::function<void()>& work) {
  at_place(layer.name, layer.where, subject, work);
}

const Architecture& chip_of(const Job& job) {
  if (!job.chip) throw BadInput({}, "no architecture is given", "name a built-in chip or a file");
  return *job.chip;
}

Result pose_problems(const Job& job, const Selection& selection) {
  Result result{.network = job.network.name,
                .chip = chip_of(job),
                .not_modelled = list_not_modelled(job.network)};
  const std::vector<const Layer*> layers = select_layers(job.network, selection);
  result.layers.reserve(layers.size());
  DistinctLayers distinct;
  for (const Layer* layer : layers) {
    result.layers.push_back({layer->name, layer->where, distinct.number_of(*layer)});
    if (result.layers.back().distinct < result.distinct.size()) continue;
    at_layer(*layer, "layer",
             [&] { result.distinct.push_back({make_problem(*layer, result.chip)}); });
  }
  if (result.layers.size() == layers_of(job.network).size()) result.batch = batch_of(job);
  return result;
}

std::vector<LayerDirective> read_directives(const Job& job, Result& result, Notices& notices) {
  std::vector<LayerDirective> directives;
  std::vector<std::size_t> problems;  // Per directive.
  std::vector<std::size_t> numbers;
  Numbering numbering;
  for (const NamedLayer& layer : result.layers) {
    LayerResult& shared = result.distinct[layer.distinct];
    shared.name_after(layer);  // Files go by names. The split below restores the first.
    LayerDirective directive = directive_of(job, shared.problem, notices);
    numbers.push_back(
        numbering.number_of(mix_hash(hash_of(directive), layer.distinct), [&](std::size_t known) {
          return problems[known] == layer.distinct && alike(directives[known], directive);
        }));
    if (numbers.back() < directives.size()) continue;
    directives.push_back(std::move(directive));
    problems.push_back(layer.distinct);
  }
  result.split(numbers);
  return directives;
}

LayerDirective own_directive(const Job& job, const Result& result, const NamedLayer& layer) {
  Notices repeated;
  return directive_of(job, result.own(layer).problem, repeated);
}

void Misfits::attempt_each(const Job& job, const std::vector<LayerDirective>& directives,
                           Result& result, const Work& work) {
  std::vector<bool> fits;
  for (const NamedLayer& layer : result.layers) {
    if (layer.distinct == fits.size()) {
      fits.push_back(attempt(directives[layer.distinct], result.distinct[layer.distinct], work));
    } else if (!fits[layer.distinct]) {
      LayerResult own = result.own(layer);
      attempt(own_directive(job, result, layer), own, work);
    }
  }
}

bool Misfits::attempt(const LayerDirective& directive, LayerResult& layer, const Work& work) {
  try {
    at_layer(layer.problem.layer, "layer", [&] { work(directive, layer); });
    return true;
  } catch (const Infeasible& error) {
    const std::string named = fmt::format("layer '{}'", layer.problem.layer.name);
    const bool names_it = error.cause().find(named) != std::string::npos;
    add(names_it ? error : Infeasible(error.where(), named + ": " + error.cause(), error.remedy()));
    return false;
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
