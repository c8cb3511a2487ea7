#pragma once

// What lies between the Python package and `run`. Only main.cpp includes nanobind, which is slow
// to compile. A command is a function from a Call to its Output, listed in commands.cpp.

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commands/layers.h"

namespace tilewright::python {

struct Call {
  JobSources sources;
  Selection layers;
  std::map<std::string, std::string> dims;
  std::map<std::string, std::vector<std::string>> shapes;
  std::map<std::string, std::string> densities;
  // By keyword, as the command line would have them. A switch that is off is absent.
  std::map<std::string, std::string> options;
  std::atomic<bool> stop{false};  // Set by Ctrl-C.
  Notices notices;

  bool has(const std::string& keyword) const { return options.contains(keyword); }
  std::string text(const std::string& keyword) const {
    return has(keyword) ? options.at(keyword) : "";
  }

  // What `parse` makes of an option, if it is given. Errors name the keyword.
  template <class Parse>
  auto get(const std::string& keyword, Parse parse) const
      -> std::optional<decltype(parse(keyword))> {
    if (!has(keyword)) return std::nullopt;
    try {
      return parse(options.at(keyword));
    } catch (const BadInput& error) {
      throw BadInput({}, keyword + ": " + error.cause(), error.remedy());
    }
  }

  std::optional<Count> count(const std::string& keyword, Count most) const;  // From 1.
  int threads() const;
  std::optional<double> time_limit() const;
  LoadOptions load_options() const;
  Job load(const std::vector<std::string>& outputs = {});  // As start_job().
};

// Texts by their kind: "json", "text", "saved", and the paths of "inputs", each ended by a 0.
using Output = std::map<std::string, std::string>;

// Throws BadInput and Infeasible.
Output run_command(const std::string& name, Call& call);

}  // namespace tilewright::python
