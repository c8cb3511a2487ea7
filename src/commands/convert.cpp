#include <fmt/format.h>

#include <algorithm>

#include "commands/evaluate.h"
#include "commands/job/review.h"
#include "commands/request/requests.h"
#include "core/workload/dimension_names.h"
#include "io/native/write.h"
#include "io/peers/timeloop/timeloop.h"

namespace tilewright {
namespace {

// An entry for several layers may name what this one lacks. An entry of its own may not.
void drop_foreign_names(const Problem& problem, Constraints& constraints) {
  const auto no_dimension = [&](const std::string& name) {
    return dimensions_named(problem.layer, name).empty();
  };
  const auto no_factor = [&](const FactorRule& rule) { return no_dimension(rule.dimension); };
  const auto no_operand = [&](const std::string& name) {
    return problem.operands_named(name).empty();
  };
  std::erase_if(constraints.arrays, [&](const ArrayRule& rule) {
    return std::ranges::count(problem.arrays, rule.array, &Array::name) == 0;
  });
  std::erase_if(constraints.memories, [&](const MemoryRule& rule) {
    return std::ranges::count(problem.memories, rule.memory, &Memory::name) == 0;
  });
  for (ArrayRule& rule : constraints.arrays) {
    if (rule.allow) std::erase_if(*rule.allow, no_dimension);
    std::erase_if(rule.factors, no_factor);
  }
  for (MemoryRule& rule : constraints.memories) {
    std::erase_if(rule.factors, no_factor);
    for (auto* names : {&rule.keep, &rule.bypass}) std::erase_if(*names, no_operand);
    for (auto* names : {&rule.order, &rule.innermost, &rule.outermost}) {
      std::erase_if(*names, no_dimension);
    }
  }
}

NamedDirectives directives_of(const Job& job, const Selection& selection, Notices& notices) {
  Result result = pose_problems(job, selection);
  std::vector<LayerDirective> directives = read_directives(job, result, notices);
  for (std::size_t d = 0; d < directives.size(); ++d) {
    LayerDirective& directive = directives[d];
    const Problem& problem = result.distinct[d].problem;
    if (is_whole(directive)) {
      at_layer(problem.layer, "layer", [&] {
        directive.mapping = to_mapping(problem, resolve(problem, *directive.mapping));
      });
    } else {
      directive.mapping.reset();
    }
    drop_foreign_names(problem, directive.constraints);
  }
  NamedDirectives layers;
  for (const NamedLayer& layer : result.layers) {
    layers.emplace_back(layer.name, directives[layer.distinct]);
  }
  return layers;
}

// The text of a native file. With mappings among the sources it holds those of the selected
// layers, whole or partial. Otherwise it holds what `sources.workloads` names: a workload,
// or a chip.
std::string convert_to_native(const JobSources& sources, const LoadOptions& options,
                              const Selection& selection, Notices& notices) {
  if (!sources.mappings.empty()) {
    return write_directives(directives_of(load_job(sources, options, notices), selection, notices));
  }
  if (!selection.empty()) {
    throw BadInput({}, "layers can be chosen only among mappings", "leave out --layer");
  }
  if (sources.architectures.empty() && names_chip(sources)) {
    const Job job =
        load_job({.architectures = sources.workloads, .held = sources.held}, options, notices);
    return write_chip(job.chip.value());
  }
  return write_workload(load_job(sources, options, notices).network);
}

// The text of a Timeloop file, for one layer: its mapping if the sources have one, and its problem
// unless that is in Timeloop's format already.
std::string convert_to_timeloop(const JobSources& sources, const LoadOptions& options,
                                const Selection& selection, Notices& notices) {
  if (sources.architectures.empty() && names_chip(sources)) {
    throw BadInput({sources.workloads[0]}, "a chip cannot be written for Timeloop",
                   "give a workload, with --arch and --mapping for a mapping");
  }
  const Job job = load_job(sources, options, notices);
  const std::vector<const Layer*> layers = select_layers(job.network, selection);
  if (layers.size() != 1) {
    throw BadInput({}, fmt::format("a Timeloop file has one layer, not {}", layers.size()),
                   "choose one with --layer");
  }
  if (sources.mappings.empty()) return write_timeloop_problem(*layers.front(), notices);
  const LayerResult layer = evaluate_job(job, selection, notices).distinct.at(0);
  return write_timeloop(layer.problem, layer.nest, job.workload_format != timeloop_format().name,
                        notices);
}

}  // namespace

std::string run(const ConvertRequest& request, Session& session) {
  const auto convert = request.to_timeloop ? convert_to_timeloop : convert_to_native;
  return convert(request.sources, request.load, request.layers, session.notices);
}

}  // namespace tilewright
