#include "mapper/failures.h"

#include <fmt/format.h>

#include <algorithm>

namespace tilewright {
namespace {

constexpr std::size_t kMostFailuresNamed = 40;

}  // namespace

Failure failure_of_all(std::span<const FailedLayer> layers) {
  Failure all = *layers.front().failure;
  if (layers.size() == 1) return all;
  std::string cause = fmt::format("{} layers have no mapping", layers.size());
  std::vector<const FailedLayer*> firsts;
  DistinctSearches distinct(
      [&](std::size_t number) -> const MapRequest& { return *firsts[number]->request; });
  for (const FailedLayer& layer : layers.first(std::min(layers.size(), kMostFailuresNamed))) {
    if (const std::size_t number = distinct.number_of(*layer.request); number < firsts.size()) {
      cause += fmt::format("\n  layer '{}' has none either, as it is like '{}'", layer.name,
                           firsts[number]->name);
    } else {
      firsts.push_back(&layer);
      cause += "\n  " + layer.failure->error.cause();
    }
  }
  if (layers.size() > kMostFailuresNamed) {
    cause += fmt::format("\n  and {} more", layers.size() - kMostFailuresNamed);
  }
  all.error = Infeasible({all.error.where().file}, cause, all.error.remedy());
  return all;
}

}  // namespace tilewright
