#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.h"

namespace tilewright {

inline constexpr int kMaxThreads = 4096;

// A whole number in this range. Throws BadInput.
Count count_between(const std::string& text, Count least, Count most);

struct Option {
  std::string names;  // "--arch", "-o,--output", or "WORKLOAD" for a positional argument.
  std::string value;  // "FILE".
  std::string help;
  bool required = false;
  bool repeats = false;
  std::string keyword;  // In Python, where that is not the last name.
};

// A front end, to which a request declares its options. The command line takes each from a flag,
// and Python from a keyword. What the methods take by reference must outlive that.
class Options {
 public:
  // These throw BadInput for a value that they refuse.
  using Take = std::function<void(const std::string& value)>;
  using TakeNamed = std::function<void(const std::string& name, const std::string& value)>;

  virtual ~Options() = default;
  virtual void add_switch(const Option& option, bool& target) = 0;
  virtual void add(const Option& option, const Take& take) = 0;
  // It repeats, with a name each time, as in `example`.
  virtual void add_by_name(const Option& option, const std::string& example,
                           const TakeNamed& take) = 0;
  // The bytes of sources that are no files.
  virtual void add_held(std::map<std::string, std::string_view>& /*held*/) {}

  void add_text(const Option& option, std::string& target);
  void add_texts(Option option, std::vector<std::string>& target);
  // `take` gets the index in `words`.
  void add_choice(Option option, const std::vector<std::string>& words,
                  const std::function<void(std::size_t)>& take);

  template <class Value, class Parse>
  void add_parsed(const Option& option, std::optional<Value>& target, Parse parse) {
    add(option, [&target, parse](const std::string& text) { target = parse(text); });
  }

  template <class Number>
  void add_count(const Option& option, Count least, Count most, Number& target) {
    add(option,
        [=, &target](const std::string& text) { target = count_between(text, least, most); });
  }

  // A choice of `values` by their name_of().
  template <class Values, class Target>
  void add_named(const Option& option, const Values& values, Target& target) {
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const auto value : values) words.emplace_back(name_of(value));
    add_choice(option, words, [values, &target](std::size_t i) { target = values[i]; });
  }
};

}  // namespace tilewright
