#pragma once

#include <cstddef>
#include <unordered_map>

namespace tilewright {

constexpr std::size_t mix_hash(std::size_t hash, std::size_t part) {
  return (hash * 1'000'003) + part;
}

// Gives equal values one number, counting up from 0. The caller keeps the first value of each.
class Numbering {
 public:
  // `equals(number)` compares the value in hand with the first of that number.
  template <class Equals>
  std::size_t number_of(std::size_t hash, Equals equals) {
    for (auto [entry, end] = numbers_.equal_range(hash); entry != end; ++entry) {
      if (equals(entry->second)) return entry->second;
    }
    return numbers_.emplace(hash, numbers_.size())->second;
  }

 private:
  std::unordered_multimap<std::size_t, std::size_t> numbers_;  // By hash.
};

}  // namespace tilewright
