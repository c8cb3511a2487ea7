#include "commands/job/review.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/rules.h"
#include "model/traffic/traffic.h"
#include "model/validity.h"

namespace tilewright {
namespace {

void note_forbidden_bypasses(const Architecture& chip, const LayerResult& layer, Notices& notices) {
  if (chip.constraints.bypass || (layer.search && !layer.search->given)) return;
  const Problem& problem = layer.problem;
  const ResolvedRules rules = resolve_rules(problem, chip.constraints);
  std::vector<std::string> bypasses;
  for (const auto [memory, operand] : layer.bypasses()) {
    if (rules.holds[operand][memory].may_bypass) continue;
    bypasses.push_back(fmt::format("'{}' passes by '{}'", problem.layer.operands[operand].name,
                                   problem.memories[memory].name));
  }
  if (bypasses.empty()) return;
  notices.push_back(located(
      layer.nest.where,
      fmt::format("layer '{}' is costed as written, although the chip has 'bypass: false': {}",
                  problem.layer.name, fmt::join(bypasses, ", "))));
}

}  // namespace

bool is_whole(const LayerDirective& directive) {
  const auto is_mark = [](const NestEntry& entry) { return std::holds_alternative<Mark>(entry); };
  return directive.mapping && std::ranges::any_of(directive.mapping->nest, is_mark);
}

void take_nest(const Architecture& chip, const LayerDirective& directive, LayerResult& layer) {
  layer.nest = look_up(layer.problem, directive.mapping.value());
  Traffic traffic = count_traffic(layer.problem, layer.nest);
  Constraints rules = chip.constraints;
  rules.loops.clear();  // Pinned loops shape a search alone, and the file may pin its own.
  require_valid(layer.problem, layer.nest, traffic, rules & directive.constraints);
  layer.cost = price(layer.problem, layer.nest, std::move(traffic));
}

void review(const Result& result, Notices& notices) {
  double energy_pj = 0;
  double cycles = 0;
  for (const LayerResult& layer : result.layers) {
    note_forbidden_bypasses(result.chip, layer, notices);
    energy_pj += layer.cost.energy.total_pj;
    cycles += layer.cost.timing.cycles;
    if (std::isfinite(energy_pj * cycles)) continue;
    throw BadInput(
        result.chip.where,
        fmt::format("the energy or the time overflows at layer '{}'", layer.problem.layer.name),
        "check the chip's prices and bandwidths");
  }
}

}  // namespace tilewright
