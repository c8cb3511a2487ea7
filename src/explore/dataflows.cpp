#include "explore/dataflows.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "model/rules.h"

namespace tilewright {

namespace {

constexpr std::size_t kMostDataflows = 5000;

using Unrolled = std::vector<int>;

void require_few(const Layer& layer, std::size_t dataflows) {
  if (dataflows <= kMostDataflows) return;
  throw BadInput(layer.where,
                 fmt::format("with layer '{}', there are more than {} dataflows to study",
                             layer.name, format_count(kMostDataflows)),
                 "pick layers with --layer, lower --per-axis, or say with 'allow' which dimensions "
                 "each array takes");
}

std::vector<Unrolled> choices_on(const Layer& layer, const AxisRule& axis, int per_axis) {
  if (per_axis == 0) per_axis = axis.most_dimensions < kMaxDimensions ? axis.most_dimensions : 1;
  std::vector<Unrolled> choices(1);
  for (int d = 0; d < std::ssize(layer.dimensions); ++d) {
    if (axis.factors[d].least > 1) choices.front().push_back(d);
  }
  for (int d = 0; d < std::ssize(layer.dimensions); ++d) {
    const FactorRange& range = axis.factors[d];
    if (range.least > 1 || std::min(range.most, layer.dimensions[d].size) == 1) continue;
    for (std::size_t i = 0, before = choices.size(); i < before; ++i) {
      if (std::ssize(choices[i]) >= std::min(per_axis, axis.most_dimensions)) continue;
      Unrolled more = choices[i];
      more.insert(std::ranges::lower_bound(more, d), d);
      choices.push_back(std::move(more));
    }
    require_few(layer, choices.size());
  }
  return choices;
}

std::vector<Dataflow> list_dataflows(const MapRequest& request, int per_axis) {
  const Layer& layer = request.problem.layer;
  std::vector<Dataflow> dataflows(1);
  for (const AxisRule& axis : resolve_rules(request.problem, request.constraints).axes) {
    const std::vector<Unrolled> choices = choices_on(layer, axis, per_axis);
    require_few(layer, dataflows.size() * choices.size());
    std::vector<Dataflow> longer;
    for (const Dataflow& start : dataflows) {
      for (const Unrolled& choice : choices)
        longer.emplace_back(start).dimensions.push_back(choice);
    }
    dataflows = std::move(longer);
  }
  return dataflows;
}

MapRequest confined(MapRequest request, const Dataflow& dataflow) {
  for (std::size_t a = 0; a < dataflow.dimensions.size(); ++a) {
    ArrayRule rule{.array = request.problem.arrays[a].name, .allow = std::vector<std::string>{}};
    for (const int d : dataflow.dimensions[a]) {
      rule.factors.push_back({request.problem.layer.dimensions[d].name, 2});
    }
    request.constraints.arrays.push_back(std::move(rule));
  }
  return request;
}

void rank(Objective objective, std::vector<Dataflow>& dataflows) {
  std::ranges::stable_sort(dataflows, {}, [&](const Dataflow& dataflow) {
    if (!dataflow.best) return std::tuple{true, 0.0, 0.0};
    const LayerCost& cost = dataflow.best->cost;
    return std::tuple{false, dataflow.best->value,
                      objective == Objective::cycles ? cost.energy.total_pj : cost.timing.cycles};
  });
}

}  // namespace

std::vector<LayerDataflows> rank_dataflows(std::span<const MapRequest> layers, int per_axis,
                                           const MapOptions& options) {
  std::vector<LayerDataflows> studied;
  std::vector<MapRequest> requests;
  for (const MapRequest& open : layers) {
    studied.push_back({open.problem, list_dataflows(open, per_axis)});
    require_few(open.problem.layer, requests.size() + studied.back().ranked.size());
    for (const Dataflow& dataflow : studied.back().ranked)
      requests.push_back(confined(open, dataflow));
  }

  std::vector<MapOutcome> outcomes = map_each(requests, options);
  auto outcome = outcomes.begin();
  for (LayerDataflows& layer : studied) {
    const auto first = outcome;
    for (Dataflow& dataflow : layer.ranked) {
      dataflow.best = std::move(outcome->answer);
      if (outcome->failure) dataflow.why_none = outcome->failure->error.cause();
      ++outcome;
    }
    rank(options.objective, layer.ranked);
    if (!layer.ranked.front().best) layer.failure = first->failure;
  }
  return studied;
}

}  // namespace tilewright
