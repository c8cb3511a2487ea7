#include "mapper/space/bypass.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/mapping/arrangement.h"

namespace tilewright::mapper {
namespace {

constexpr int kMaxOptionalMemories = 10;
constexpr int kLongestInterval = 4;  // Between the memories of a sampled choice.

class BypassBuilder {
 public:
  BypassBuilder(const Problem& problem, int operand, LinkPricer& pricer, BypassChoices& bypasses)
      : problem_(problem),
        operand_(operand),
        held_(problem.layer.operands[operand]),
        pricer_(pricer),
        bypasses_(bypasses) {}

  // `memories` runs from the top down.
  BypassChoice build(const std::vector<int>& memories) {
    BypassPrices prices = pricer_.price(operand_, memories);
    BypassChoice bypass{.freed = prices.freed, .wholes = std::move(prices.wholes)};
    for (const LinkPrices& own : prices.links) {
      const int child = own.link.child;
      const bool top = own.link.parent == memories.front();
      PricedLink priced{own};
      priced.held = child == kComputeUnit && held_in_compute(problem_)[held_.role];
      priced.shape = shape_of({priced.link, priced.held, top, false, is_single(child)});
      priced.footprint = footprint_of(priced);
      if (child != kComputeUnit) {
        priced.weights = {least_footprint_per_element(problem_, child, operand_, false),
                          footprint_per_element(problem_, child, operand_, true)};
      }
      for (const bool partial : {false, true}) {
        if (!bypasses_.follows_stuck || !holds_one(priced, partial)) continue;
        priced.stuck[partial ? 1 : 0] = shape_of({priced.link, false, top, true});
      }
      if (bounds_reuse(priced, top)) priced.bottom = shape_of({priced.link, false, false, true});
      bypass.links.push_back(priced);
    }
    return bypass;
  }

 private:
  bool is_single(int memory) const {
    if (memory == kComputeUnit || problem_.serves[memory] != 0) return false;
    bool windowed = false;
    for (const Index& index : held_.indices) {
      windowed = windowed || index.terms.size() > 1;
      for (const Term& term : index.terms) {
        if (!has(in_full_, term.dimension)) return false;
      }
    }
    return windowed && 2 * least_footprint_per_element(problem_, memory, operand_, false) >
                           static_cast<double>(problem_.memories[memory].room());
  }

  // Top links are the capacity bound's, and a first-write saving may have raised a lower bound. A
  // box's gaps can be shared by more steps than use any element.
  bool bounds_reuse(const PricedLink& priced, bool top) const {
    if (top || !bypasses_.follows_stuck || !priced.movable() || !goes_by_transfer(problem_) ||
        std::ranges::any_of(problem_.memories, transfers_boxes)) {
      return false;
    }
    const int memory = priced.link.child;
    const auto is_window = [](const Index& index) { return index.terms.size() > 1; };
    const bool slides = memory != kComputeUnit && slides_windows(problem_.memories[memory]) &&
                        std::ranges::any_of(held_.indices, is_window);
    return !slides && (held_.role != Role::output || reads_first_sums(problem_));
  }

  // Whether any loop that indexes the operand would overfill the child.
  bool holds_one(const PricedLink& priced, bool partial) const {
    const int memory = priced.link.child;
    if (memory == kComputeUnit) return priced.held;
    const auto clips = [&](const Index& index) {
      return moves_padding(problem_) ? index.extent.value_or(2) < 2
                                     : index.pad_before > 0 || index.extent.has_value();
    };
    return std::ranges::none_of(held_.indices, clips) &&
           2 * least_footprint_per_element(problem_, memory, operand_, partial) >
               static_cast<double>(problem_.memories[memory].room());
  }

  int shape_of(const LinkShape& shape) {
    const auto alike = [&](int a, int b) {
      if (a == kComputeUnit || b == kComputeUnit) return a == b;
      return problem_.serves[a] == problem_.serves[b] &&
             count_alike(problem_.memories[a], problem_.memories[b]);
    };
    const auto found = std::ranges::find_if(bypasses_.shapes, [&](const LinkShape& other) {
      return other.link.operand == operand_ && other.stuck == shape.stuck &&
             other.single == shape.single && alike(other.link.parent, shape.link.parent) &&
             alike(other.link.child, shape.link.child) &&
             (held_.role != Role::output || other.top == shape.top);
    });
    const auto index = static_cast<int>(found - bypasses_.shapes.begin());
    if (found == bypasses_.shapes.end()) bypasses_.shapes.push_back(shape);
    return index;
  }

  int footprint_of(const PricedLink& priced) {
    if (!priced.movable()) return -1;
    const int memory = priced.link.child;
    const auto found = std::ranges::find_if(bypasses_.footprints, [&](const FootprintShape& other) {
      if (other.operand != operand_) return false;
      if (memory == kComputeUnit || other.memory == kComputeUnit) return memory == other.memory;
      return problem_.serves[memory] == problem_.serves[other.memory] &&
             stores_boxes(problem_.memories[memory]) ==
                 stores_boxes(problem_.memories[other.memory]) &&
             problem_.arrangement_in(memory, operand_).multiples ==
                 problem_.arrangement_in(other.memory, operand_).multiples;
    });
    const auto index = static_cast<int>(found - bypasses_.footprints.begin());
    if (found == bypasses_.footprints.end()) bypasses_.footprints.push_back({operand_, memory});
    return index;
  }

  const Problem& problem_;
  int operand_;
  const Operand& held_;
  LinkPricer& pricer_;
  BypassChoices& bypasses_;
  DimensionSet in_full_ = counted_in_full(problem_, operand_);
};

// Every choice of memories that the rules allow, each from the top down.
std::vector<std::vector<int>> choices_of(const Problem& problem, const ResolvedRules& rules,
                                         int operand) {
  const std::vector<int> holders = problem.holders(operand);
  const std::string& name = problem.layer.operands[operand].name;
  std::vector<std::vector<int>> choices{{}};
  for (const int m : holders) {
    const HoldRule& rule = rules.holds[operand][m];
    const bool may_bypass = rule.may_bypass && m != holders.front();
    if (!rule.may_keep && !may_bypass) {
      throw Infeasible(problem.layer.where,
                       fmt::format("layer '{}': '{}' must both keep and bypass '{}'",
                                   problem.layer.name, problem.memories[m].name, name),
                       "drop one of the two constraints; a top memory always keeps its operand");
    }
    // A memory too small for one element is no choice, and would only loosen the bounds.
    const double least = least_footprint_per_element(problem, m, operand, false);
    const bool useless = least > static_cast<double>(problem.memories[m].room());
    std::vector<std::vector<int>> longer;
    for (const std::vector<int>& choice : choices) {
      if (rule.may_keep && !(useless && may_bypass)) longer.emplace_back(choice).push_back(m);
      if (may_bypass) longer.push_back(choice);
    }
    choices = std::move(longer);
    if (choices.size() > (1U << kMaxOptionalMemories)) {
      throw BadInput(
          problem.memories[m].where,
          fmt::format("'{}' may bypass more than {} memories", name, kMaxOptionalMemories),
          "forbid the bypass of some of them");
    }
  }
  return choices;
}

// A choice's index has a bit for each optional memory, which is set where that is bypassed.
std::vector<std::vector<int>> sample_of(std::vector<std::vector<int>> choices) {
  const std::size_t all = choices.size() - 1;
  std::set<std::size_t> indices{all};
  for (int interval = 1; interval <= kLongestInterval; ++interval) {
    for (int first = 0; first < interval; ++first) {
      std::size_t kept = 0;
      for (int m = first; m < kMaxOptionalMemories; m += interval) kept |= std::size_t{1} << m;
      indices.insert(all & ~kept);
    }
  }
  std::vector<std::vector<int>> sample;
  for (const std::size_t index : indices) sample.push_back(std::move(choices[index]));
  return sample;
}

}  // namespace

double BypassChoice::never_freed(std::span<const Counts> lower_bounds, double outputs) const {
  double energy = 0;
  for (const WholeAccesses& whole : wholes) {
    const PricedLink& link = links[whole.link];
    const Counts& least = lower_bounds[link.shape];
    if (link.output && (least.up > outputs || least.arrivals != least.up)) continue;
    energy += whole.never_freed(least);
  }
  return energy;
}

DimensionSet counted_in_full(const Problem& problem, int operand) {
  const Layer& layer = problem.layer;
  std::vector<Count> sizes;
  for (const Dimension& dimension : layer.dimensions) sizes.push_back(dimension.size);
  DimensionSet set = 0;
  for (const Index& index : layer.operands[operand].indices) {
    std::vector<Digit> digits;
    for (const Term& term : index.terms) {
      digits.push_back({term.dimension, sizes[term.dimension], 1, Scope::apart});
    }
    const AxisRules rules{.moves_padding = moves_padding(problem)};
    if (axis_footprint({digits, sizes}, index, rules) == 0) return 0;
    for (Digit& digit : digits) {
      digit.scope = Scope::tile;
      if (axis_footprint({digits, sizes}, index, rules) == digit.factor)
        set |= 1U << digit.dimension;
      digit.scope = Scope::apart;
    }
  }
  return set;
}

BypassChoices list_bypasses(const Problem& problem, const ResolvedRules& rules, bool samples) {
  BypassChoices bypasses{.ports = ports_to_follow(problem),
                         .follows_stuck = rules.even ? held_in_compute(problem) != RoleSet{}
                                                     : goes_by_transfer(problem)};
  LinkPricer pricer(problem, bypasses.ports);
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    std::vector<BypassChoice> own;
    BypassBuilder builder(problem, o, pricer, bypasses);
    std::vector<std::vector<int>> choices = choices_of(problem, rules, o);
    if (samples) choices = sample_of(std::move(choices));
    for (const std::vector<int>& memories : choices) {
      own.push_back(builder.build(memories));
    }
    bypasses.of.push_back(std::move(own));
  }
  bypasses.overheads = pricer.overheads();
  return bypasses;
}

BypassCount count_bypasses(const Problem& problem, const ResolvedRules& rules) {
  BypassCount count;
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    const auto own = static_cast<double>(choices_of(problem, rules, o).size());
    count = {count.apart + own, count.together * own};
  }
  return count;
}

double count_choices(const BypassChoices& bypasses) {
  double count = 1;
  for (const std::vector<BypassChoice>& own : bypasses.of) count *= static_cast<double>(own.size());
  return count;
}

}  // namespace tilewright::mapper
