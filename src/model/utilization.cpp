#include "model/utilization.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "core/base/named.h"
#include "model/link/link_prices.h"
#include "model/rules.h"

namespace tilewright {
namespace {

// A question that takes more tiles than this is left to the mapper: the rule stays.
constexpr int kMostTries = 200'000;

using Extents = std::vector<Count>;  // Per dimension.

// Looks for tiles and unrollings, each a part of the one above, that meet some least utilisations.
// It heeds only the rule that names each, so that no user's constraint can lift a chip's.
class Filler {
 public:
  Filler(const Problem& problem, const Constraints& constraints)
      : problem_(problem), constraints_(constraints) {
    for (const Dimension& dimension : problem.layer.dimensions) sizes_.push_back(dimension.size);
  }

  // Keeps the rule for later questions if the layer can meet it. Rules come from the top down.
  template <class LevelRule>
  bool can_add(const LevelRule& rule) {
    auto& kept = std::get<std::vector<const LevelRule*>>(kept_);
    kept.push_back(&rule);
    tries_ = 0;
    failed_.clear();
    const bool met = descend({.extents = sizes_});
    if (!met) kept.pop_back();
    return met;
  }

 private:
  struct State {
    int memory = 0;  // The next of each.
    int array = 0;
    std::set<const MemoryRule*> met;
    Extents extents;
    auto operator<=>(const State&) const = default;
  };

  const std::vector<const ArrayRule*>& array_rules() const { return std::get<0>(kept_); }
  const std::vector<const MemoryRule*>& memory_rules() const { return std::get<1>(kept_); }

  bool is_done(const State& state) const {
    return state.met.size() == memory_rules().size() &&
           (array_rules().empty() ||
            index_named(problem_.arrays, array_rules().back()->array) < state.array);
  }

  bool descend(const State& state) {
    if (is_done(state) || tries_ > kMostTries) return true;
    if (!failed_.insert(state).second) return false;
    const bool below_memories = state.memory == std::ssize(problem_.memories);
    if (state.array <
        (below_memories ? std::ssize(problem_.arrays) : problem_.arrays_above[state.memory])) {
      return pass_array(state);
    }
    return !below_memories && pass_memory(state);
  }

  // Whether `accept` holds for any way to divide the extents by factors up to `most`, which
  // multiply to at most `room` over at most `dimensions` dimensions. It gets their product.
  template <class Accept>
  bool any_cut(Extents& extents, std::size_t d, const Extents& most, Count room, int dimensions,
               Count product, const Accept& accept) {
    if (d == extents.size()) return ++tries_ > kMostTries || accept(product);
    const Count before = extents[d];
    const Count limit = dimensions == 0 ? 1 : std::min({before, most[d], room / product});
    bool found = false;
    for (Count factor = 1; factor <= limit && !found;) {
      extents[d] = ceil_div(before, factor);
      const Count left = extents[d];
      if (!constraints_.divisors || before % factor == 0) {
        found = any_cut(extents, d + 1, most, room, dimensions - (factor > 1 ? 1 : 0),
                        product * factor, accept);
      }
      // The next divisor leaves fewer trips.
      factor = constraints_.divisors && left > 1 ? ceil_div(before, left - 1) : factor + 1;
    }
    extents[d] = before;
    return found;
  }

  bool pass_array(State state) {
    const Array& array = problem_.arrays[state.array++];
    Constraints own;
    double least = 0;
    for (const ArrayRule* rule : array_rules()) {
      if (rule->array != array.name) continue;
      least = std::max(least, rule->least_utilization);
      own.arrays.emplace_back(*rule).least_utilization = 0;
    }
    if (least == 0) return descend(state);
    const AxisRule axis = resolve_rules(problem_, own).axes[state.array - 1];
    Extents most;
    for (const FactorRange& range : axis.factors) most.push_back(std::max<Count>(1, range.most));
    return any_cut(state.extents, 0, most, array.size, axis.most_dimensions, 1, [&](Count lanes) {
      return static_cast<double>(lanes) / static_cast<double>(array.size) >= least &&
             descend(state);
    });
  }

  // Only in an even mapping whose factors divide are the tiles few enough to miss a share between
  // two of them. Elsewhere the largest tile decides.
  bool pass_memory(State state) {
    const int m = state.memory++;
    if (problem_.memories[m].room() == kUnlimited) return takes(state, m, 0);
    const auto room = static_cast<double>(problem_.memories[m].room());
    const AxisSet above = (AxisSet{1} << problem_.arrays_above[m]) - 1;
    if ((problem_.serves[m] & above) != 0) return takes(state, m, needs(m, sizes_).second / room);
    if (!constraints_.even || !constraints_.divisors)
      return takes(state, m, needs(m, state.extents).second / room);
    const Extents whole = state.extents;
    const Extents most = m > 0 && has_loops(m - 1) ? sizes_ : Extents(sizes_.size(), 1);
    return any_cut(state.extents, 0, most, kUnlimited, kMaxDimensions, 1, [&](Count /*tiles*/) {
      if (!keeps_sequence(whole, state.extents)) return false;
      const auto [fewest, fullest] = needs(m, state.extents);
      return fewest <= room && takes(state, m, fullest / room);
    });
  }

  // Goes on below a memory that is so full.
  bool takes(State state, int m, double share) {
    const std::string& name = problem_.memories[m].name;
    for (const MemoryRule* rule : memory_rules()) {
      const bool named = rule->memory == name || std::ranges::count(rule->other_parts, name) > 0;
      if (named && share >= rule->least_utilization) state.met.insert(rule);
      if (last_part(*rule) == m && !state.met.contains(rule)) return false;
    }
    return descend(state);
  }

  int last_part(const MemoryRule& rule) const {
    int last = index_named(problem_.memories, rule.memory);
    for (const std::string& part : rule.other_parts)
      last = std::max(last, index_named(problem_.memories, part));
    return last;
  }

  // The parts of a divided memory have one tile, as only the last owns loops.
  bool has_loops(int m) const {
    std::vector<FactorRange> ranges(sizes_.size());
    for (const MemoryRule& rule : constraints_.memories) {
      if (rule.memory != problem_.memories[m].name) continue;
      for (const FactorRule& factor : rule.factors) narrow(problem_.layer, factor, ranges);
    }
    return std::ranges::any_of(ranges, [](const FactorRange& range) { return range.most > 1; });
  }

  // Loops over sequential dimensions stand outside all others.
  bool keeps_sequence(const Extents& whole, const Extents& tile) const {
    bool spans = false;
    bool cut = false;
    for (std::size_t d = 0; d < tile.size(); ++d) {
      const bool sequential = problem_.layer.dimensions[d].sequential;
      spans = spans || (sequential && tile[d] > 1);
      cut = cut || (!sequential && tile[d] < whole[d]);
    }
    return !spans || !cut;
  }

  // The least and the most room that a tile takes, over bypasses and the widths of sums.
  std::pair<double, double> needs(int m, const Extents& extents) const {
    std::vector<NestLoop> loops;
    const auto add_loops = [&](const auto& factor_of) {
      for (int d = 0; d < std::ssize(sizes_); ++d) {
        if (factor_of(d) > 1) loops.push_back({d, factor_of(d)});
      }
      return static_cast<int>(loops.size());
    };
    const int position = add_loops([&](int d) { return ceil_div(sizes_[d], extents[d]); });
    add_loops([&](int d) { return extents[d]; });
    const bool keeps_all =
        !constraints_.bypass && std::ranges::all_of(constraints_.memories, [](const auto& rule) {
          return rule.bypass.empty();
        });
    std::pair<double, double> room;
    for (int o = 0; o < std::ssize(problem_.layer.operands); ++o) {
      const std::vector<int> holders = problem_.holders(o);
      if (std::ranges::count(holders, m) == 0) continue;
      const auto elements = static_cast<double>(
          tile_footprint(problem_, o, m, {loops, sizes_, holders.front() == m ? 0 : position}));
      const double final_sum = footprint_per_element(problem_, m, o, false);
      const double partial_sum = footprint_per_element(problem_, m, o, true);
      if (keeps_all) room.first += elements * std::min(final_sum, partial_sum);
      room.second += elements * std::max(final_sum, partial_sum);
    }
    return room;
  }

  const Problem& problem_;
  const Constraints& constraints_;
  Extents sizes_;
  std::tuple<std::vector<const ArrayRule*>, std::vector<const MemoryRule*>> kept_;
  std::set<State> failed_;
  int tries_ = 0;
};

}  // namespace

bool demands_utilization(const Constraints& constraints) {
  const auto demands = [](const auto& rule) { return rule.least_utilization > 0; };
  return std::ranges::any_of(constraints.arrays, demands) ||
         std::ranges::any_of(constraints.memories, demands);
}

Constraints without_unmeetable_utilization(const Problem& problem, Constraints constraints) {
  Filler filler(problem, constraints);
  const auto settle = [&](auto& rules, auto level, const std::string& name) {
    for (auto& rule : rules) {
      if (rule.*level == name && rule.least_utilization > 0 && !filler.can_add(rule))
        rule.least_utilization = 0;
    }
  };
  std::size_t a = 0;
  const auto settle_arrays = [&](std::size_t end) {
    for (; a < end; ++a) settle(constraints.arrays, &ArrayRule::array, problem.arrays[a].name);
  };
  for (std::size_t m = 0; m < problem.memories.size(); ++m) {
    settle_arrays(problem.arrays_above[m]);
    settle(constraints.memories, &MemoryRule::memory, problem.memories[m].name);
  }
  settle_arrays(problem.arrays.size());
  return constraints;
}

}  // namespace tilewright
