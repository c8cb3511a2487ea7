#pragma once

#include <functional>
#include <unordered_map>

#include "mapper/mapper.h"

namespace tilewright::mapper {

// Gives one number to requests that differ in nothing that a search can see, so that one nest
// serves them all. The numbers count up from 0.
class DistinctSearches {
 public:
  using FirstOf = std::function<const MapRequest&(std::size_t number)>;

  // The caller keeps the first request of each number.
  explicit DistinctSearches(FirstOf first_of) : first_of_(std::move(first_of)) {}

  std::size_t number_of(const MapRequest& request);

 private:
  FirstOf first_of_;
  std::unordered_multimap<std::size_t, std::size_t> numbers_;  // By hash.
};

}  // namespace tilewright::mapper
