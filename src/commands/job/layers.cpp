#include "commands/job/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "commands/job/batch.h"
#include "commands/job/load.h"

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
