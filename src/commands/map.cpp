#include "commands/map.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/job/review.h"
#include "schedule/deadline/deadline.h"
#include "schedule/deadline/knapsack.h"
#include "schedule/graph/footprint.h"

namespace tilewright {
namespace {

void take_as_given(const Architecture& chip, const LayerDirective& directive,
                   const MapOptions& options, LayerResult& layer) {
  take_nest(chip, directive, layer);
  const double value = value_of(options, layer.problem, layer.cost);
  layer.search = Search{options.objective, value, value, /*proven=*/true, /*given=*/true};
}

std::vector<schedule::TimedLayer> timed_layers(const Job& job, const Result& frugal) {
  Notices repeated;
  const std::vector<LayerDirective> directives = read_directives(job, frugal, repeated);
  std::vector<schedule::TimedLayer> layers;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const LayerResult& layer = frugal.layers[i];
    const Search& search = layer.search.value();
    layers.push_back(
        {{layer.problem, frugal.chip.constraints & directives[i].constraints},
         {layer.nest, layer.cost, search.value, search.lower_bound, search.proven, search.cut_off},
         search.given});
  }
  return layers;
}

}  // namespace

void choose_objective(const Job& job, std::optional<Objective> chosen,
                      std::optional<double> exponent, std::optional<double> deadline,
                      MapOptions& options) {
  if (deadline) options.objective = Objective::energy;
  for (const Objective objective : kMapObjectives) {
    if (name_of(objective) == job.objective) options.objective = objective;
  }
  options.objective = chosen.value_or(options.objective);
  if (exponent && options.objective != Objective::wart) {
    throw BadInput({}, fmt::format("'{}' has no utilisation exponent", name_of(options.objective)),
                   "add '--objective wart', or drop '--utilization-exponent'");
  }
  options.utilization_exponent = exponent.value_or(1);
}

Result map_job(const Job& job, const Selection& selection, const MapOptions& options,
               Notices& notices) {
  Result result = pose_problems(job, selection);
  const std::vector<LayerDirective> directives = read_directives(job, result, notices);
  Misfits misfits;
  std::vector<MapRequest> requests;
  std::vector<LayerResult*> searched;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    LayerResult& layer = result.layers[i];
    if (is_whole(directives[i])) {
      misfits.attempt(layer.problem.layer,
                      [&] { take_as_given(result.chip, directives[i], options, layer); });
    } else {
      // On loan until the search ends, as a problem is most of a layer's memory.
      requests.push_back(
          {std::move(layer.problem), result.chip.constraints & directives[i].constraints});
      searched.push_back(&layer);
    }
  }
  try {
    std::vector<MappedLayer> found = map_layers(requests, options);
    for (std::size_t i = 0; i < found.size(); ++i) {
      searched[i]->problem = std::move(requests[i].problem);
      searched[i]->take(std::move(found[i]), options.objective);
    }
  } catch (const Infeasible& error) {
    misfits.add(error);
  }
  misfits.throw_if_any();
  if (selection.empty()) require_room(job.network, result.chip);
  review(result, notices);
  return result;
}

Result map_job_within(const Job& job, const Selection& selection, const MapOptions& options,
                      double deadline, Notices& notices) {
  schedule::check_deadline(deadline, options.objective);
  Result result;
  const auto first_search = [&](const MapOptions& first,
                                std::vector<schedule::TimedLayer>& frugal) {
    result = map_job(job, selection, first, notices);
    frugal = timed_layers(job, result);
    return deadline;
  };
  std::vector<schedule::TimedLayer> layers;
  const schedule::Packing packing = pack_within(first_search, options, layers);
  if (!schedule::meets(packing.cost.cycles, deadline)) {
    throw schedule::missed_deadline(deadline, packing.cost.cycles, packing.least_cycles,
                                    result.chip.clock_mhz);
  }
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!layers[i].given) result.layers[i].take(std::move(layers[i].mapped), Objective::energy);
  }
  result.deadline = {deadline,
                     {.objective = Objective::energy,
                      .value = packing.cost.energy_pj,
                      .lower_bound = packing.lower_bound,
                      .proven = packing.proven,
                      .given = std::ranges::all_of(layers, &schedule::TimedLayer::given),
                      .cut_off = packing.cut_off}};
  return result;
}

}  // namespace tilewright
