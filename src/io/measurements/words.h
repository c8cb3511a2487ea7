#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/yaml.h"

namespace tilewright {

// The parts between spaces, commas, semicolons and any further separators.
inline std::vector<std::string> words_of(std::string_view text, const std::string& further = "") {
  const std::string separators = " \t\r\n,;" + further;
  std::vector<std::string> words;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return words;
}

// The name of the only item that the word names in another letter case, or else the word.
template <class Named>
std::string spelt_as(std::string_view word, const std::vector<Named>& items) {
  const auto alike = [&](const Named& item) { return same_word(item.name, word); };
  return std::ranges::count_if(items, alike) == 1 ? std::ranges::find_if(items, alike)->name
                                                  : std::string{word};
}

}  // namespace tilewright
