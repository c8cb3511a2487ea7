#include "core/mapping/alike.h"
#include "mapper/mapper.h"

namespace tilewright {

std::size_t DistinctSearches::number_of(const MapRequest& request) {
  const std::size_t hash = hash_of(request.problem.layer);
  for (auto [entry, end] = numbers_.equal_range(hash); entry != end; ++entry) {
    const MapRequest& first = first_of_(entry->second);
    if (alike(first.constraints, request.constraints) && alike(first.problem, request.problem)) {
      return entry->second;
    }
  }
  return numbers_.emplace(hash, numbers_.size())->second;
}

}  // namespace tilewright
