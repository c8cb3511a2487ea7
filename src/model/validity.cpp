#include "model/validity.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/named.h"
#include "core/mapping/even_mapping.h"
#include "core/workload/dimension_names.h"
#include "model/traffic/capacity.h"
#include "model/utilization.h"

namespace tilewright {
namespace {

using Loops = std::vector<NestLoop>;
using Names = std::vector<std::string>;

// Its index, or -1 for a level that this layer does not run on.
class Auditor {
 public:
  Auditor(const Problem& problem, const Nest& nest, const Traffic& traffic,
          const Constraints& constraints, Minima least)
      : problem_(problem),
        nest_(nest),
        traffic_(traffic),
        constraints_(constraints),
        least_(least),
        levels_(to_levels(problem, nest)) {}

  std::vector<Violation> audit() {
    check_hardware();
    for (const ArrayRule& rule : constraints_.arrays) {
      if (const int a = index_named(problem_.arrays, rule.array); a >= 0) check_array(rule, a);
    }
    for (const MemoryRule& rule : constraints_.memories) {
      if (const int m = index_named(problem_.memories, rule.memory); m >= 0) check_memory(rule, m);
    }
    return std::move(found_);
  }

 private:
  const std::string& dimension_name(int d) const { return problem_.layer.dimensions[d].name; }

  bool means(const std::string& name, int d) const {
    return std::ranges::count(dimensions_named(problem_.layer, name), d) > 0;
  }

  // The place of a dimension in a list of names, or -1.
  int rank_in(const Names& names, int d) const {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return means(name, d); });
    return found == names.end() ? -1 : static_cast<int>(found - names.begin());
  }

  void add(Rule rule, const std::string& level, std::string cause) {
    found_.push_back({rule, level, std::move(cause)});
  }

  void check_hardware() {
    for (int m = 0; m < std::ssize(problem_.memories); ++m) {
      const Memory& memory = problem_.memories[m];
      if (memory.room() == kUnlimited) continue;
      const Count needed = footprint_needed(problem_, traffic_, m);
      if (needed > memory.room())
        add(Rule::capacity, memory.name, describe_shortfall(memory, needed));
    }
    for (int a = 0; a < std::ssize(problem_.arrays); ++a) {
      std::string cause = overflow_of(problem_, nest_, a);
      if (!cause.empty()) add(Rule::units, problem_.arrays[a].name, std::move(cause));
    }
  }

  // Whether a level has a loop over a dimension that none of its rules asks for.
  template <class LevelRule>
  bool has_spare(const Loops& loops, const std::string& dimension, const std::string& level,
                 const std::vector<LevelRule>& rules, std::string LevelRule::*target) const {
    return std::ranges::any_of(loops, [&](const NestLoop& loop) {
      const auto demands = [&](const FactorRule& factor) {
        return factor.least > 1 && means(factor.dimension, loop.dimension);
      };
      return means(dimension, loop.dimension) &&
             std::ranges::none_of(rules, [&](const LevelRule& rule) {
               return rule.*target == level && std::ranges::any_of(rule.factors, demands);
             });
    });
  }

  // Whether another level could have left this one a larger factor.
  bool could_grow(const std::string& dimension, const std::string& level) const {
    bool spare = false;
    for (std::size_t m = 0; m < problem_.memories.size(); ++m) {
      const std::string& other = problem_.memories[m].name;
      spare = spare || (other != level && has_spare(levels_.memories[m].loops, dimension, other,
                                                    constraints_.memories, &MemoryRule::memory));
    }
    for (std::size_t a = 0; a < problem_.arrays.size(); ++a) {
      const std::string& other = problem_.arrays[a].name;
      spare = spare || (other != level && has_spare(levels_.arrays[a], dimension, other,
                                                    constraints_.arrays, &ArrayRule::array));
    }
    return spare;
  }

  void check_factors(const std::vector<FactorRule>& rules, const std::string& level,
                     const Loops& loops) {
    for (const FactorRule& rule : rules) {
      Count factor = 1;  // A class limits each of its dimensions, so the largest decides.
      for (const int d : dimensions_named(problem_.layer, rule.dimension)) {
        Count own = 1;
        for (const NestLoop& loop : loops) {
          if (loop.dimension == d) own = times(own, loop.factor);
        }
        factor = std::max(factor, own);
      }
      const bool low =
          factor < rule.least && (least_ == Minima::strict || could_grow(rule.dimension, level));
      if (!low && factor <= rule.most) continue;
      const std::string bound =
          low ? fmt::format("at least {}", rule.least) : fmt::format("at most {}", rule.most);
      add(Rule::factor, level,
          fmt::format("the factor of '{}' at '{}' is {}, but must be {}", rule.dimension, level,
                      factor,
                      rule.least == kUnlimited  ? "the whole dimension"
                      : rule.least == rule.most ? fmt::to_string(rule.least)
                                                : bound));
    }
  }

  void check_array(const ArrayRule& rule, int a) {
    const Loops& loops = levels_.arrays[a];
    Names allowed = rule.allow.value_or(Names{});
    for (const FactorRule& factor : rule.factors) allowed.push_back(factor.dimension);
    std::bitset<kMaxDimensions> dimensions;
    double used = 1;
    for (const NestLoop& loop : loops) {
      dimensions.set(loop.dimension);
      used *= static_cast<double>(loop.factor);
      if (!rule.allow || rank_in(allowed, loop.dimension) >= 0) continue;
      add(Rule::units, rule.array,
          fmt::format("'{}' cannot unroll '{}'", rule.array, dimension_name(loop.dimension)));
    }
    if (static_cast<int>(dimensions.count()) > rule.most_dimensions) {
      add(Rule::units, rule.array,
          fmt::format("'{}' unrolls {} dimensions, but can take {}", rule.array, dimensions.count(),
                      rule.most_dimensions));
    }
    check_factors(rule.factors, rule.array, loops);
    check_use(rule.array, used / static_cast<double>(problem_.arrays[a].size),
              rule.least_utilization);
  }

  void check_use(const std::string& level, double share, double least) {
    if (share >= least) return;
    add(Rule::utilization, level,
        fmt::format("{:.1f}% of '{}' is used, and the least utilisation is {:.1f}%", 100 * share,
                    level, 100 * least));
  }

  // The names must stand in their order. Loops that they do not name take `rank_of_others`, or
  // are passed over if that is empty.
  void check_order(const std::string& level, const Loops& loops, const Names& names,
                   std::optional<int> rank_of_others) {
    std::optional<std::pair<int, int>> outer;  // A rank and a dimension.
    for (const NestLoop& loop : loops) {
      const int named = rank_in(names, loop.dimension);
      if (named < 0 && !rank_of_others) continue;
      const int rank = named < 0 ? *rank_of_others : named;
      if (outer && rank < outer->first) {
        return add(
            Rule::order, level,
            fmt::format("at '{}', the loop over '{}' must stand outside that over '{}'", level,
                        dimension_name(loop.dimension), dimension_name(outer->second)));
      }
      outer = {rank, loop.dimension};
    }
  }

  void check_kept(const Names& names, int m, bool kept) {
    const Memory& memory = problem_.memories[m];
    for (const std::string& name : names) {
      for (const int o : problem_.operands_named(name)) {
        if (levels_.memories[m].keeps[o] == kept) continue;
        add(Rule::bypass, memory.name,
            fmt::format("'{}' must {}keep '{}'", memory.name, kept ? "" : "not ",
                        problem_.layer.operands[o].name));
      }
    }
  }

  double fullness(const std::string& name) const {
    const int m = index_named(problem_.memories, name);
    if (m < 0) return 0;
    return static_cast<double>(footprint_needed(problem_, traffic_, m)) /
           static_cast<double>(problem_.memories[m].room());
  }

  void check_memory(const MemoryRule& rule, int m) {
    const Loops& loops = levels_.memories[m].loops;
    check_kept(rule.keep, m, true);
    check_kept(rule.bypass, m, false);
    check_factors(rule.factors, rule.memory, loops);
    check_order(rule.memory, loops, rule.order, std::nullopt);
    check_order(rule.memory, loops, rule.innermost, -1);
    check_order(rule.memory, loops, rule.outermost, static_cast<int>(rule.outermost.size()));
    if (rule.least_utilization == 0) return;
    const auto is_full = [&](const std::string& part) {
      return fullness(part) >= rule.least_utilization;
    };
    if (std::ranges::none_of(rule.other_parts, is_full)) {
      check_use(rule.memory, fullness(rule.memory), rule.least_utilization);
    }
  }

  const Problem& problem_;
  const Nest& nest_;
  const Traffic& traffic_;
  const Constraints& constraints_;
  Minima least_;
  EvenMapping levels_;
  std::vector<Violation> found_;
};

}  // namespace

std::string_view name_of(Rule rule) {
  constexpr std::array<std::string_view, 6> kNames{"capacity", "units",  "factor",
                                                   "order",    "bypass", "utilization"};
  return kNames[static_cast<std::size_t>(rule)];
}

std::vector<Violation> violations_of(const Problem& problem, const Nest& nest,
                                     const Traffic& traffic, const Constraints& constraints,
                                     Minima least) {
  std::vector<Violation> found = Auditor(problem, nest, traffic, constraints, least).audit();
  if (least == Minima::strict ||
      std::ranges::count(found, Rule::utilization, &Violation::rule) == 0) {
    return found;
  }
  const Constraints lowered = without_unmeetable_utilization(problem, constraints);
  return Auditor(problem, nest, traffic, lowered, least).audit();
}

void require_valid(const Problem& problem, const Nest& nest, const Traffic& traffic,
                   const Constraints& constraints) {
  const std::vector<Violation> violations = violations_of(problem, nest, traffic, constraints);
  if (violations.empty()) return;
  // This message knows the line of the mark, and the remedy.
  if (violations.size() == 1) require_fit(problem, nest, traffic);
  std::vector<std::string> causes;
  causes.reserve(violations.size());
  for (const Violation& violation : violations) {
    causes.push_back(fmt::format("{} (rule: {})", violation.cause, name_of(violation.rule)));
  }
  throw Infeasible(nest.where,
                   fmt::format("the mapping of layer '{}' is not valid: {}", problem.layer.name,
                               fmt::join(causes, "; ")),
                   "change the mapping, or the chip and its constraints; 'map' finds a valid one");
}

}  // namespace tilewright
