#include "cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/console.h"
#include "commands/load.h"
#include "core/base/units.h"
#include "io/native/keys.h"

namespace tilewright::cli {
namespace {

// A tensor's name may hold '=', and its value does not.
std::pair<std::string, std::string> split_assignment(const std::string& text, const char* example) {
  const std::size_t sign = text.rfind('=');
  if (sign == 0 || sign == std::string::npos) {
    throw BadInput({}, fmt::format("'{}' is not a name and a value", text),
                   fmt::format("follow the form {}", example));
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::vector<Count> parse_shape(const std::string& text) {
  std::vector<Count> shape;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("xX,", start), text.size());
    shape.push_back(parse_extent(text.substr(start, end - start)));
    start = end + 1;
  }
  return shape;
}

template <class Value>
void set_once(std::map<std::string, Value>& values, const std::string& name, const Value& value) {
  if (values.try_emplace(name, value).first->second == value) return;
  throw BadInput({}, fmt::format("'{}' is given two different values", name), "remove one");
}

}  // namespace

void declare_load_options(Flags& flags, LoadOptions& options) {
  flags.add({.names = "--dim",
             .value = "NAME=N",
             .help = "A size that the model leaves open",
             .repeats = true},
            [&](const std::string& text) {
              const auto [name, value] = split_assignment(text, "sequence=128");
              set_once(options.dims, name, parse_extent(value));
            });
  flags.add({.names = "--shape",
             .value = "INPUT=1x3x224x224",
             .help = "The whole shape of an input",
             .repeats = true},
            [&](const std::string& text) {
              const auto [name, value] = split_assignment(text, "image=1x3x224x224");
              set_once(options.shapes, name, parse_shape(value));
            });
  flags.add_count({"--bits", "N", "The width of every operand"}, 1, kMaxBits,
                  [&](Count bits) { options.bits = static_cast<int>(bits); });
  flags.add({.names = "--density",
             .value = "ROLE=SHARE",
             .help = "The share that is not zero, as in input=0.4 or weight=2:4",
             .repeats = true},
            [&](const std::string& text) {
              const auto [name, value] = split_assignment(text, "input=0.4");
              native::set_density(options.densities, name, value);
            });
}

void declare_effort(Flags& flags, int& threads, std::optional<double>& time_limit) {
  flags.add_count({"--threads", "N", "Threads to search with; all cores by default"}, 1,
                  kMaxThreads, [&](Count count) { threads = static_cast<int>(count); });
  flags.add_seconds({"--time-limit", "SECONDS", "Stop then, with the best so far and its gap"},
                    time_limit);
}

void JobArguments::declare_workload(Flags& flags, const std::string& name,
                                    const std::string& help) {
  flags.add_texts({name, "", help, /*required=*/true}, sources.workloads);
  flags.add_texts({"--layer", "NAME", "Only this layer or operator; may repeat"}, layers);
  declare_load_options(flags, options);
}

void JobArguments::declare_chip(Flags& flags, bool required) {
  flags.add_texts({"--arch", "CHIP", "A built-in chip, or a file", required},
                  sources.architectures);
}

void JobArguments::declare_mapping(Flags& flags, const std::string& help, bool required) {
  flags.add_texts({"--mapping", "FILE", help, required}, sources.mappings);
}

Job JobArguments::load(const std::vector<std::string>& outputs, Notices& notices) const {
  Job job = start_job(sources, options, outputs, notices);
  print_notices(notices);
  return job;
}

}  // namespace tilewright::cli
