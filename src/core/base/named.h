#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace tilewright {

// The place of the first item with this name, or -1.
template <class Named>
int index_named(const std::vector<Named>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Named::name);
  return found == items.end() ? -1 : static_cast<int>(found - items.begin());
}

}  // namespace tilewright
