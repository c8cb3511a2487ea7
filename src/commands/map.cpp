#include "commands/map.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/job/review.h"
#include "core/base/numbering.h"
#include "mapper/failures.h"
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

// Searches the distinct layers that have no mapping yet.
void search_open(const std::vector<LayerDirective>& directives, const MapOptions& options,
                 Result& result, Misfits& misfits) {
  std::vector<MapRequest> requests;
  std::vector<std::optional<std::size_t>> request_of(directives.size());
  for (std::size_t d = 0; d < directives.size(); ++d) {
    if (is_whole(directives[d])) continue;
    request_of[d] = requests.size();
    // On loan until the search ends, as a problem is most of a layer's memory.
    requests.push_back({std::move(result.distinct[d].problem),
                        result.chip.constraints & directives[d].constraints});
  }
  std::vector<MapOutcome> found = map_each(requests, options);
  std::vector<FailedLayer> failed;
  for (const NamedLayer& layer : result.layers) {
    const std::optional<std::size_t> r = request_of[layer.distinct];
    if (!r) continue;
    if (const auto& failure = found[*r].failure) {
      failed.push_back({layer.name, &requests[*r], &*failure});
    }
  }
  if (!failed.empty()) return misfits.add(failure_of_all(failed).error);
  for (std::size_t d = 0; d < directives.size(); ++d) {
    const std::optional<std::size_t> r = request_of[d];
    if (!r) continue;
    result.distinct[d].problem = std::move(requests[*r].problem);
    result.distinct[d].take(std::move(found[*r].answer.value()), options.objective);
  }
}

std::vector<schedule::TimedLayer> timed_layers(const Job& job, Result& frugal) {
  Notices repeated;
  const std::vector<LayerDirective> directives = read_directives(job, frugal, repeated);
  std::vector<schedule::TimedLayer> layers;
  for (const NamedLayer& named : frugal.layers) {
    LayerResult layer = frugal.own(named);
    const Search search = layer.search.value();
    layers.push_back({{std::move(layer.problem),
                       frugal.chip.constraints & directives[named.distinct].constraints},
                      {std::move(layer.nest), std::move(layer.cost), search.value,
                       search.lower_bound, search.proven, search.cut_off},
                      search.given});
  }
  return layers;
}

bool same_answer(const MappedLayer& a, const MappedLayer& b) {
  return a.nest == b.nest && a.value == b.value && a.lower_bound == b.lower_bound &&
         a.proven == b.proven && a.cut_off == b.cut_off;
}

// A deadline may hurry some of the equal layers, and not the others.
void take_timed(std::vector<schedule::TimedLayer>& layers, Result& result) {
  Numbering numbering;
  std::vector<std::size_t> firsts;
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::size_t before = result.layers[i].distinct;
    numbers.push_back(numbering.number_of(before, [&](std::size_t known) {
      return same_answer(layers[firsts[known]].mapped, layers[i].mapped);
    }));
    if (numbers.back() == firsts.size()) firsts.push_back(i);
  }
  result.split(numbers);
  for (std::size_t d = 0; d < firsts.size(); ++d) {
    schedule::TimedLayer& layer = layers[firsts[d]];
    if (!layer.given) result.distinct[d].take(std::move(layer.mapped), Objective::energy);
  }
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
  misfits.attempt_each(job, directives, result,
                       [&](const LayerDirective& given, LayerResult& layer) {
                         if (is_whole(given)) take_as_given(result.chip, given, options, layer);
                       });
  search_open(directives, options, result, misfits);
  misfits.throw_if_any();
  if (selection.empty()) require_room(job.network, result.chip);
  review(job, result, notices);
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
  take_timed(layers, result);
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
