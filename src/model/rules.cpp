#include "model/rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/named.h"
#include "model/utilization.h"

namespace tilewright {
namespace {

void apply(const Layer& layer, const ArrayRule& rule, AxisRule& axis) {
  std::vector<bool> allowed(layer.dimensions.size(), !rule.allow.has_value());
  for (const std::string& name : rule.allow.value_or(std::vector<std::string>{})) {
    for (const int d : dimensions_named(layer, name)) allowed[d] = true;
  }
  for (const FactorRule& factor : rule.factors) {
    for (const int d : dimensions_named(layer, factor.dimension)) allowed[d] = true;
    narrow(layer, factor, axis.factors);
  }
  for (std::size_t d = 0; d < allowed.size(); ++d) {
    if (!allowed[d]) axis.factors[d].most = 1;
  }
  axis.most_dimensions = std::min(axis.most_dimensions, rule.most_dimensions);
  axis.least_utilization = std::max(axis.least_utilization, rule.least_utilization);
}

void resolve_axes(const Problem& problem, const Constraints& constraints, ResolvedRules& rules) {
  const std::vector<Dimension>& dimensions = problem.layer.dimensions;
  for (const Array& array : problem.arrays) {
    rules.axes.push_back({std::vector(dimensions.size(), FactorRange{1, array.size})});
  }
  for (const ArrayRule& rule : constraints.arrays) {
    const int a = index_named(problem.arrays, rule.array);
    if (a >= 0) apply(problem.layer, rule, rules.axes[a]);
  }
  for (AxisRule& axis : rules.axes) {
    for (std::size_t d = 0; d < dimensions.size(); ++d) {
      if (dimensions[d].sequential) axis.factors[d] = {1, 1};
    }
  }
}

void require_holder(const Problem& problem, const std::string& memory, const std::string& operand,
                    const SourceLocation& where) {
  const int m = index_named(problem.memories, memory);
  for (const int o : problem.operands_named(operand)) {
    const Role role = problem.layer.operands[o].role;
    if (m < 0 || problem.memories[m].holds[role]) continue;
    throw BadInput(
        where, fmt::format("'{}' is to keep the {}, which it does not hold", memory, name_of(role)),
        "remove this constraint, or add the role to the memory's 'holds'");
  }
}

void resolve_holds(const Problem& problem, const Constraints& constraints, ResolvedRules& rules) {
  rules.holds.assign(problem.layer.operands.size(), std::vector<HoldRule>(problem.memories.size()));
  const auto each = [&](const std::string& memory, const std::string& operand, auto change) {
    const int m = index_named(problem.memories, memory);
    if (m < 0) return;
    for (const int o : problem.operands_named(operand)) change(rules.holds[o][m]);
  };
  for (const MemoryRule& rule : constraints.memories) {
    for (const std::string& operand : rule.keep) {
      require_holder(problem, rule.memory, operand, rule.where);
      each(rule.memory, operand, [](HoldRule& hold) { hold.may_bypass = false; });
    }
    for (const std::string& operand : rule.bypass) {
      each(rule.memory, operand, [](HoldRule& hold) { hold.may_keep = false; });
    }
    rules.even = rules.even || !rule.factors.empty() || !rule.order.empty() ||
                 !rule.innermost.empty() || !rule.outermost.empty();
  }
  for (const PinnedMark& mark : constraints.marks) {
    // Loops over dimensions that the layer lacks have been left out.
    const auto below = std::min<std::ptrdiff_t>(mark.loops_below, std::ssize(constraints.loops));
    const auto present = [&](const FactorRule& loop) {
      return problem.layer.find_dimension(loop.dimension).has_value();
    };
    require_holder(problem, mark.memory, mark.operand, constraints.where);
    const bool below_a_loop =
        std::any_of(constraints.loops.begin(), constraints.loops.end() - below,
                    [&](const FactorRule& loop) { return present(loop) && loop.most > 1; });
    for (const int o : problem.operands_named(mark.operand)) {
      if (!below_a_loop || problem.memories[problem.holders(o).front()].name != mark.memory)
        continue;
      throw BadInput(constraints.where,
                     fmt::format("'{}' is the top memory of '{}', so it holds all of it",
                                 mark.memory, mark.operand),
                     "move this 'keep' above every loop");
    }
    each(mark.memory, mark.operand, [&](HoldRule& hold) {
      hold.may_bypass = false;
      hold.loops_below = static_cast<int>(
          std::count_if(constraints.loops.end() - below, constraints.loops.end(), present));
      hold.may_slide = mark.slides;
    });
  }
  for (std::vector<HoldRule>& holds : rules.holds) {
    for (HoldRule& hold : holds) {
      if (!constraints.bypass && hold.may_keep) hold.may_bypass = false;
    }
  }
}

void resolve_fullness(const Problem& problem, const Constraints& constraints,
                      ResolvedRules& rules) {
  for (const MemoryRule& rule : constraints.memories) {
    const int own = index_named(problem.memories, rule.memory);
    if (own < 0 || rule.least_utilization == 0) continue;
    FullnessRule fullness{1U << own, rule.least_utilization};
    for (const std::string& part : rule.other_parts) {
      if (const int m = index_named(problem.memories, part); m >= 0) fullness.memories |= 1U << m;
    }
    const auto same = std::ranges::find(rules.fullness, fullness.memories, &FullnessRule::memories);
    if (same == rules.fullness.end()) {
      rules.fullness.push_back(fullness);
    } else {
      same->least = std::max(same->least, fullness.least);
    }
  }
}

ResolvedRules resolve_as_given(const Problem& problem, const Constraints& constraints) {
  ResolvedRules rules{.even = constraints.even, .divisors = constraints.divisors};
  resolve_axes(problem, constraints, rules);
  resolve_holds(problem, constraints, rules);
  resolve_fullness(problem, constraints, rules);
  for (auto loop = constraints.loops.rbegin(); loop != constraints.loops.rend(); ++loop) {
    if (const std::optional<int> d = problem.layer.find_dimension(loop->dimension)) {
      rules.loops.push_back({*d, {loop->least, loop->most}});
    }
  }
  return rules;
}

}  // namespace

void narrow(const Layer& layer, const FactorRule& rule, std::vector<FactorRange>& ranges) {
  const std::vector<int> named = dimensions_named(layer, rule.dimension);
  // What a class must reach, its longest dimension must.
  const auto longest =
      std::ranges::max_element(named, {}, [&](int d) { return layer.dimensions[d].size; });
  for (const int d : named) {
    FactorRange& range = ranges[d];
    if (d == *longest)
      range.least = std::max(range.least, std::min(rule.least, layer.dimensions[d].size));
    range.most = std::min(range.most, rule.most);
  }
}

ResolvedRules resolve_rules(const Problem& problem, const Constraints& constraints) {
  if (!demands_utilization(constraints)) return resolve_as_given(problem, constraints);
  return resolve_as_given(problem, without_unmeetable_utilization(problem, constraints));
}

}  // namespace tilewright
