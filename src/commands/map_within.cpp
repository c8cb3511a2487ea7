#include <algorithm>

#include "commands/map.h"
#include "schedule/deadline/deadline.h"
#include "schedule/deadline/knapsack.h"

namespace tilewright {
namespace {

constexpr double kDefaultSeconds = 8;

std::vector<sched::TimedLayer> timed_layers(const Job& job, const Result& frugal) {
  Notices repeated;
  const std::vector<LayerDirective> directives = read_directives(job, frugal, repeated);
  std::vector<sched::TimedLayer> layers;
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

Result map_job_within(const Job& job, const Selection& selection, const MapOptions& options,
                      double deadline, Notices& notices) {
  sched::check_deadline(deadline, name_of(options.objective));
  const sched::Countdown time(options.time_limit.value_or(kDefaultSeconds));
  MapOptions first = options;
  first.time_limit = time.left() / 3;
  Result result = map_job(job, selection, first, notices);
  std::vector<sched::TimedLayer> layers = timed_layers(job, result);
  const sched::Packing packing = pack_within(layers, options, deadline, time);
  if (!sched::meets(packing.cost.cycles, deadline)) {
    throw sched::missed_deadline(deadline, packing.cost.cycles, packing.least_cycles,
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
                      .given = std::ranges::all_of(layers, &sched::TimedLayer::given),
                      .cut_off = packing.cut_off}};
  return result;
}

}  // namespace tilewright
