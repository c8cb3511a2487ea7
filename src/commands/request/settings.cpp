#include "commands/request/settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/units.h"
#include "io/text/yaml.h"

namespace tilewright {

Count count_between(const std::string& text, Count least, Count most) {
  const std::optional<Count> count = parse_count(text);
  if (count && *count >= least && *count <= most) return *count;
  throw BadInput({},
                 fmt::format("'{}' is not a whole number from {} to {}", text, least,
                             most == kUnlimited ? "2^63 - 1" : format_count(most)),
                 "");
}

double parse_seconds(const std::string& text) {
  const std::optional<double> seconds = parse_number(text);
  if (seconds && *seconds >= 0) return *seconds;
  throw BadInput({}, fmt::format("'{}' is not a number of seconds", text),
                 "give 0 or more, such as 2.5");
}

Count parse_bytes(const std::string& text) {
  const Size size = parse_size(text, {}, 8);
  if (size.in_elements || (size.amount % 8 != 0 && size.amount != kUnlimited)) {
    throw BadInput({}, fmt::format("'{}' is no number of bytes", text),
                   "write it as 65536 or 64KiB");
  }
  return size.amount / 8;
}

double parse_exponent(const std::string& text) {
  constexpr double kLargest = 8;
  const std::optional<double> exponent = parse_number(text);
  if (exponent && *exponent >= 0 && *exponent <= kLargest) return *exponent;
  throw BadInput({}, fmt::format("'{}' is not a number from 0 to {}", text, kLargest), "");
}

std::size_t parse_choice(const std::string& text, const std::vector<std::string>& words) {
  const auto found =
      std::ranges::find_if(words, [&](const std::string& word) { return same_word(word, text); });
  if (found != words.end()) return found - words.begin();
  throw BadInput({}, fmt::format("'{}' is not a choice", text), suggest(text, words));
}

}  // namespace tilewright
