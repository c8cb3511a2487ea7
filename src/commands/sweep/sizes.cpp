#include "commands/sweep/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "io/builtin/builtin.h"
#include "io/native/keys.h"
#include "io/native/symbols.h"
#include "io/text/file.h"

namespace tilewright {
namespace {

using native::optional;

// Only a native workload has defaults for its sizes. Null for any other, and for a faulty one, on
// which the loader reports.
Yaml native_root(const JobSources& sources, const std::string& name) {
  const auto root_of = [&](std::string_view text) {
    const Yaml root = is_text(text) ? parse_yaml(text, name).root : Yaml{};
    return root.has("layers") ? root : Yaml{};
  };
  try {
    if (sources.held.contains(name)) return root_of(sources.held.at(name));
    std::error_code ignored;
    if (std::filesystem::is_regular_file(name, ignored)) return root_of(MappedFile(name).bytes());
    for (const Builtin& builtin : builtin_networks()) {
      if (same_word(builtin.name, name)) return root_of(builtin.text);
    }
  } catch (const BadInput&) {
    return {};
  }
  return {};
}

// The sizes that the flags would change in a workload, as they are without the flags.
Sizes reached_defaults(const Yaml& root, const Sizes& own, const LoadOptions& flags) {
  Sizes given = own;
  Sizes open;
  for (const Yaml& dim : optional(root, "dims").entries()) {
    if (!dim.is_null() || own.contains(dim.key())) continue;
    const auto flag = flags.dims.find(dim.key());
    given[dim.key()] = open[dim.key()] = flag != flags.dims.end() ? flag->second : 1;
  }
  Notices repeated;
  Sizes defaults = native::read_symbols(root, {.dims = given}, repeated);
  defaults.insert(own.begin(), own.end());
  std::vector<std::string> reached;
  for (const auto& [name, size] : flags.dims) reached.push_back(name);
  for (const Yaml& tensor : optional(root, "tensors").items()) {
    if (!flags.shapes.contains(tensor.at("name").text())) continue;
    for (const Yaml& axis : optional(tensor, "shape").items()) reached.push_back(axis.text());
  }
  std::erase_if(defaults, [&](const auto& size) {
    return open.contains(size.first) || std::ranges::count(reached, size.first) == 0;
  });
  return defaults;
}

}  // namespace

std::vector<LoadOptions> options_by_workload(const JobSources& sources, const SpaceFile& space,
                                             const LoadOptions& options) {
  std::vector<LoadOptions> all(sources.workloads.size(), options);
  const bool shared = all.size() > 1 && !(options.dims.empty() && options.shapes.empty());
  if (!shared && !space.gives_sizes()) return all;
  std::vector<Yaml> roots;
  std::vector<WorkloadName> names;
  for (const std::string& name : sources.workloads) {
    const Yaml& root = roots.emplace_back(native_root(sources, name));
    names.push_back({name, root.has("name") ? root.at("name").text() : name});
  }
  const std::vector<Sizes> sizes = space.sizes(names);
  std::map<std::string, std::pair<Count, std::size_t>> firsts;  // A default, and its workload.
  for (std::size_t w = 0; w < all.size(); ++w) {
    all[w].dims.insert(sizes[w].begin(), sizes[w].end());
    for (const auto& [name, size] : reached_defaults(roots[w], sizes[w], options)) {
      const auto [other_size, other] = firsts.try_emplace(name, size, w).first->second;
      if (other_size == size) continue;
      throw BadInput(
          {},
          fmt::format("{} would set '{}' in both '{}', where it is {}, and '{}', where it is {}",
                      options.dims.contains(name) ? "--dim" : "--shape", name, names[other].given,
                      other_size, names[w].given, size),
          fmt::format(
              "give it for each workload in the space file, as in 'dims: {{{}: {{{}: {}}}}}'",
              names[other].own, name,
              options.dims.contains(name) ? options.dims.at(name) : other_size));
    }
  }
  return all;
}

}  // namespace tilewright
