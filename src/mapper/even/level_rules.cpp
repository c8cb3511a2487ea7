#include "mapper/even/level_rules.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

Count capped_product(Count a, Count b) {
  Count product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kUnlimited : product;
}

bool is_fixed(const FactorRange& range) { return range.least > 1 && range.least == range.most; }

// Dimensions that the names leave out take `rank_of_others`, or stay free if that is empty.
void add_order(const Layer& layer, const std::vector<std::string>& names,
               std::optional<int> rank_of_others, LevelRule& level) {
  std::vector<std::optional<int>> ranks(layer.dimensions.size(), rank_of_others);
  for (int rank = static_cast<int>(names.size()) - 1; rank >= 0; --rank) {
    for (const int d : dimensions_named(layer, names[rank])) ranks[d] = rank;
  }
  for (std::size_t outer = 0; outer < ranks.size(); ++outer) {
    for (std::size_t inner = 0; inner < ranks.size(); ++inner) {
      if (!ranks[outer] || !ranks[inner] || *ranks[outer] >= *ranks[inner]) continue;
      level.inside[outer] |= 1U << inner;
      level.outside[inner] |= 1U << outer;
    }
  }
}

LevelRule level_of(const Layer& layer, const Constraints& constraints, const std::string& memory) {
  const std::size_t dimensions = layer.dimensions.size();
  LevelRule level{std::vector<LevelFactor>(dimensions), std::vector<DimensionSet>(dimensions),
                  std::vector<DimensionSet>(dimensions)};
  for (std::size_t d = 0; d < dimensions; ++d) {
    if (!layer.dimensions[d].sequential) continue;
    for (std::size_t other = 0; other < dimensions; ++other) {
      if (layer.dimensions[other].sequential) continue;
      level.inside[d] |= 1U << other;
      level.outside[other] |= 1U << d;
    }
  }
  std::vector<FactorRange> ranges(dimensions);
  for (const MemoryRule& rule : constraints.memories) {
    if (rule.memory != memory) continue;
    for (const FactorRule& factor : rule.factors) narrow(layer, factor, ranges);
    add_order(layer, rule.order, std::nullopt, level);
    add_order(layer, rule.innermost, -1, level);
    add_order(layer, rule.outermost, static_cast<int>(rule.outermost.size()), level);
  }
  for (std::size_t d = 0; d < dimensions; ++d) level.factors[d].range = ranges[d];
  return level;
}

// Fixed factors that cannot all divide a dimension are kept, and its last tile is then short.
void settle_division(const Problem& problem, const ResolvedRules& rules, int d,
                     LevelRules& levels) {
  Count in_time = 1;
  Count in_space = 1;
  for (const LevelRule& level : levels.of) {
    const FactorRange& range = level.factors[d].range;
    if (is_fixed(range)) in_time = capped_product(in_time, range.least);
  }
  for (const AxisRule& axis : rules.axes) {
    if (is_fixed(axis.factors[d])) in_space = capped_product(in_space, axis.factors[d].least);
  }
  const bool divide = problem.layer.dimensions[d].size % capped_product(in_time, in_space) == 0;
  if (divide || in_time == 1) levels.dividing |= 1U << d;
  if (divide && rules.divisors) levels.whole |= 1U << d;
}

void look_upwards(int d, LevelRules& levels) {
  const bool dividing = has(levels.dividing, d);
  for (std::size_t m = 1; m < levels.of.size(); ++m) {
    const LevelFactor& above = levels.of[m - 1].factors[d];
    LevelFactor& own = levels.of[m].factors[d];
    own.most_left = capped_product(above.most_left, above.range.most);
    const Count short_of = capped_product(above.least_left - 1, above.range.least);
    own.least_left = std::max(above.range.least, std::min(short_of, kUnlimited - 1) + 1);
    own.left_multiple = above.left_multiple;
    if (dividing && is_fixed(above.range)) own.left_multiple *= above.range.least;
  }
}

}  // namespace

LevelRules resolve_levels(const Problem& problem, const Constraints& constraints,
                          const ResolvedRules& rules, bool divisors_in_time) {
  LevelRules levels;
  for (const Memory& memory : problem.memories) {
    levels.of.push_back(level_of(problem.layer, constraints, memory.name));
  }
  for (int d = 0; d < std::ssize(problem.layer.dimensions); ++d) {
    if (divisors_in_time) settle_division(problem, rules, d, levels);
    look_upwards(d, levels);
  }
  return levels;
}

}  // namespace tilewright::mapper
