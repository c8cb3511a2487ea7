#pragma once

#include <algorithm>
#include <string_view>

// Small facts about typed text, which do not depend on the locale.
namespace tilewright {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

constexpr std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// The length of the number that starts `text` if `mark` parts its thousands, as in "1,048,576".
// Otherwise 0.
constexpr std::size_t grouped_length(std::string_view text, std::string_view mark) {
  const std::size_t lead = leading_digits(text);
  if (lead == 0 || lead > 3 || text.front() == '0') return 0;
  std::size_t end = lead;
  while (text.substr(end).starts_with(mark) && leading_digits(text.substr(end + mark.size())) == 3)
    end += mark.size() + 3;
  return end == lead ? 0 : end;
}

// Whether it is like "4.096", which much of the world reads as 4096.
constexpr bool may_group_with_point(std::string_view text) {
  return text.size() >= 5 && text.size() <= 7 && grouped_length(text, ".") == text.size();
}

}  // namespace tilewright
