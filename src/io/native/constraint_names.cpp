#include "io/native/constraint_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/workload/dimension_names.h"
#include "io/native/keys.h"

namespace tilewright::native {

bool is_dimension_class(const std::string& name) {
  return std::ranges::count(dimension_words(), name) > 0;
}

std::vector<BadInput> unknown_names(const Constraints& constraints,
                                    const std::vector<const Layer*>& layers,
                                    const std::string& subject) {
  std::set<std::string> dimensions;
  std::set<std::string> operands;
  for (const Role role : kRoles) operands.emplace(name_of(role));
  for (const Layer* layer : layers) {
    for (const Dimension& dimension : layer->dimensions) dimensions.insert(dimension.name);
    for (const Operand& operand : layer->operands) operands.insert(operand.name);
  }

  std::vector<BadInput> errors;
  const auto check = [&](const Keys& names, const std::set<std::string>& known,
                         const SourceLocation& where) {
    for (const std::string& name : names) {
      if (known.contains(name)) continue;
      errors.emplace_back(
          where,
          fmt::format("{} {} '{}'", subject, &known == &operands ? "operand" : "dimension", name),
          suggest(name, {known.begin(), known.end()}));
    }
  };
  const auto named_in = [](const std::vector<FactorRule>& factors) {
    Keys names;
    for (const FactorRule& factor : factors) {
      names.push_back(factor.dimension);
    }
    return names;
  };
  check(named_in(constraints.loops), dimensions, constraints.where);  // A loop is over no class.
  for (const std::string& word : dimension_words()) dimensions.insert(word);
  for (const ArrayRule& rule : constraints.arrays) {
    check(rule.allow.value_or(Keys{}) + named_in(rule.factors), dimensions, rule.where);
  }
  for (const MemoryRule& rule : constraints.memories) {
    check(named_in(rule.factors) + rule.order + rule.innermost + rule.outermost, dimensions,
          rule.where);
    check(rule.keep + rule.bypass, operands, rule.where);
  }
  return errors;
}

}  // namespace tilewright::native
