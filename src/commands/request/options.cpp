#include "commands/request/options.h"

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

void Options::add_text(const Option& option, std::string& target) {
  add(option, [&target](const std::string& text) { target = text; });
}

void Options::add_texts(Option option, std::vector<std::string>& target) {
  option.repeats = true;
  add(option, [&target](const std::string& text) { target.push_back(text); });
}

void Options::add_choice(Option option, const std::vector<std::string>& words,
                         const std::function<void(std::size_t)>& take) {
  option.value = fmt::to_string(fmt::join(words, "|"));
  add(option, [=](const std::string& text) {
    const auto found =
        std::ranges::find_if(words, [&](const std::string& word) { return same_word(word, text); });
    if (found != words.end()) return take(found - words.begin());
    throw BadInput({}, fmt::format("'{}' is not a choice", text), suggest(text, words));
  });
}

}  // namespace tilewright
