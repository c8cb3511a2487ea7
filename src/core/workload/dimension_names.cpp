#include "core/workload/dimension_names.h"

#include <algorithm>

namespace tilewright {
namespace {

std::vector<int> dimensions_of(const Layer& layer, std::string_view kind) {
  std::vector<int> found;
  for (int d = 0; d < std::ssize(layer.dimensions); ++d) {
    if (name_of(class_of(layer, d)) == kind) found.push_back(d);
  }
  return found;
}

std::vector<int> taps_beside(const Layer& layer, int dimension) {
  std::vector<int> taps = dimensions_of(layer, name_of(DimensionClass::tap));
  std::erase_if(taps, [&](int tap) {
    return layer.dimensions[tap].size == 1 ||
           std::ranges::none_of(layer.operands, [&](const Operand& operand) {
             const Index* index = operand.index_with(tap);
             return index != nullptr && index == operand.index_with(dimension);
           });
  });
  return taps;
}

// The first or last position that has a window, or else the longest.
std::optional<int> position_of(const Layer& layer, bool last) {
  std::vector<int> positions = dimensions_of(layer, name_of(DimensionClass::position));
  if (last) std::ranges::reverse(positions);
  std::optional<int> longest;
  for (const int d : positions) {
    if (layer.dimensions[d].size > 1 && !taps_beside(layer, d).empty()) return d;
    if (!longest || layer.dimensions[d].size > layer.dimensions[*longest].size) longest = d;
  }
  return longest;
}

}  // namespace

const std::vector<std::string>& dimension_words() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> words{"row", "row_tap", "column"};
    for (const DimensionClass kind : kDimensionClasses) words.emplace_back(name_of(kind));
    return words;
  }();
  return all;
}

std::vector<int> dimensions_named(const Layer& layer, const std::string& name) {
  if (const std::optional<int> d = layer.find_dimension(name)) return {*d};
  if (name != "row" && name != "row_tap" && name != "column") return dimensions_of(layer, name);
  const std::optional<int> position = position_of(layer, name == "column");
  if (!position) return {};
  return name == "row_tap" ? taps_beside(layer, *position) : std::vector{*position};
}

}  // namespace tilewright
