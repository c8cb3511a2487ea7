#include "memory/allocator/ranking.h"

#include <algorithm>
#include <tuple>

namespace tilewright::packing {
namespace {

std::pair<double, double> priority(const Item& item, Ranking ranking) {
  const auto size = static_cast<double>(item.size);
  switch (ranking) {
    case Ranking::largest:
      return {size, item.first};
    case Ranking::longest:
      return {item.length(), size};
    case Ranking::most_area:
      return {size * item.length(), size};
    case Ranking::earliest:
      return {-item.first, size};
    case Ranking::latest:
      return {item.last, item.first};
  }
  return {};
}

}  // namespace

std::vector<int> ranked(const Packing& packing, Ranking ranking) {
  std::vector<std::tuple<double, double, int>> keys;
  keys.reserve(packing.items.size());
  for (int item = 0; item < packing.count(); ++item) {
    const auto [major, minor] = priority(packing.items[item], ranking);
    keys.emplace_back(-major, -minor, item);
  }
  std::ranges::sort(keys);
  std::vector<int> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](const auto& key) { return std::get<2>(key); });
  return order;
}

}  // namespace tilewright::packing
