#pragma once

#include <type_traits>

#include "core/chip/architecture.h"

namespace tilewright {

// Calls `visit` with every level of the given kinds, outermost first, and then with those of the
// further units.
template <class... Kinds, class Chip, class Visit>
void for_each_level(Chip& chip, Visit visit) {
  const auto offer = [&](auto& part) {
    if constexpr ((std::is_same_v<std::remove_cvref_t<decltype(part)>, Kinds> || ...)) visit(part);
  };
  for (auto& level : chip.levels) std::visit(offer, level);
  for (auto& unit : chip.units) {
    for (auto& level : unit.levels) std::visit(offer, level);
  }
}

// Null when the chip has no level of this kind and name.
template <class Kind, class Chip>
auto* find_level(Chip& chip, std::string_view name) {
  std::conditional_t<std::is_const_v<Chip>, const Kind, Kind>* found = nullptr;
  for_each_level<Kind>(chip, [&](auto& level) {
    if (level.name == name) found = &level;
  });
  return found;
}

}  // namespace tilewright
