#include "commands/request/options.h"

#include <fmt/format.h>

namespace tilewright {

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
  add(option, [=](const std::string& text) { take(parse_choice(text, words)); });
}

}  // namespace tilewright
