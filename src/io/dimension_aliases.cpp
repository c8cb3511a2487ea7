#include "io/dimension_aliases.h"

#include <fmt/format.h>

#include <set>

namespace tilewright {

void add_aliases(const DimensionAliases& aliases, Constraints& constraints, Notices& notices) {
  std::set<std::string> used;
  const auto widen = [&](auto& items, const auto& name_in) {
    for (const auto& [name, others] : aliases) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (name_in(items[i]) != name) continue;
        used.insert(fmt::format("{} is {}", name, fmt::join(others, " or ")));
        for (const std::string& other : others) {
          auto copy = items[i];
          name_in(copy) = other;
          items.insert(items.begin() + static_cast<std::ptrdiff_t>(++i), std::move(copy));
        }
      }
    }
  };
  const auto itself = [](std::string& name) -> std::string& { return name; };
  const auto dimension = [](FactorRule& rule) -> std::string& { return rule.dimension; };
  for (ArrayRule& rule : constraints.arrays) {
    if (rule.allow) widen(*rule.allow, itself);
    widen(rule.factors, dimension);
  }
  for (MemoryRule& rule : constraints.memories) {
    widen(rule.factors, dimension);
    for (auto* order : {&rule.order, &rule.innermost, &rule.outermost}) widen(*order, itself);
  }
  if (used.empty()) return;
  notices.push_back(fmt::format("in the constraints, {}", fmt::join(used, ", ")));
}

}  // namespace tilewright
