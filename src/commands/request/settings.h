#pragma once

// Options as users type them, for every front end. Each function throws BadInput.

#include <string>
#include <vector>

#include "core/base/count.h"

namespace tilewright {

inline constexpr int kMaxThreads = 4096;
inline constexpr int kMaxBits = 1024;
inline constexpr Count kMaxAlignment = Count{1} << 30;

// A whole number in this range.
Count count_between(const std::string& text, Count least, Count most = kUnlimited);

// Of --dim or --shape. It may be 0, for an empty cache.
inline Count parse_extent(const std::string& text) { return count_between(text, 0); }

double parse_seconds(const std::string& text);

// "65536" or "64KiB".
Count parse_bytes(const std::string& text);

// The power of the utilisation in `wart`.
double parse_exponent(const std::string& text);

// The index in `words`.
std::size_t parse_choice(const std::string& text, const std::vector<std::string>& words);

template <class Values>
std::vector<std::string> words_for(const Values& values) {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const auto value : values) words.emplace_back(name_of(value));
  return words;
}

// The one of `values` that has this name_of().
template <class Values>
auto parse_named(const std::string& text, const Values& values) {
  return values[parse_choice(text, words_for(values))];
}

}  // namespace tilewright
