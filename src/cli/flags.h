#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/settings.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace tilewright::cli {

// How a flag or a positional argument shows in the help.
struct Flag {
  std::string names;  // "--arch", "-o,--output", or "WORKLOAD" for a positional argument.
  std::string value;  // "FILE".
  std::string help;
  bool required = false;
  bool repeats = false;
};

// Declares a command's arguments. It keeps CLI11, which is slow to compile, in one source file.
// What the methods take by reference must outlive the parsing.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void add_switch(const std::string& names, const std::string& help, bool& target);

  // `take` gets each value, and throws BadInput for one that it refuses.
  void add(const Flag& flag, const std::function<void(const std::string&)>& take);

  void add_text(const Flag& flag, std::string& target);
  void add_texts(Flag flag, std::vector<std::string>& target);
  void add_count(const Flag& flag, Count least, Count most, const std::function<void(Count)>& take);
  void add_seconds(const Flag& flag, std::optional<double>& target);

  // `take` gets the index in `words`.
  void add_choice(Flag flag, const std::vector<std::string>& words,
                  const std::function<void(std::size_t)>& take);

  // A choice of `values` by their name_of().
  template <class Values, class Target>
  void add_named(const Flag& flag, const Values& values, Target& target) {
    add_choice(flag, words_for(values), [values, &target](std::size_t i) { target = values[i]; });
  }

 private:
  CLI::App& command_;
};

}  // namespace tilewright::cli
