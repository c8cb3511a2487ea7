#include "io/native/native.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/mapping/arrangement.h"
#include "core/workload/dimension_names.h"
#include "io/native/keys.h"
#include "io/native/rules.h"

namespace tilewright {
namespace {

using native::Keys;

std::optional<Part> part_of(const Document& document) {
  if (!is_text(document.bytes)) return std::nullopt;
  const Yaml& root = document.yaml().root;
  if (root.has("layers")) return Part::workload;
  if (root.has("levels") && !root.at("levels").is_map()) return Part::chip;
  for (const char* key : {"mappings", "nest", "levels", "even", "divisors", "bypass"}) {
    if (root.has(key)) return Part::mapping;
  }
  return std::nullopt;
}

void read_mappings(Reading& reading) {
  std::vector<YamlFile> files;
  files.reserve(reading.mappings.size());
  for (const Document& document : reading.mappings) files.push_back(document.yaml());
  reading.job.directive_for = read_native_mappings(files, reading.job, reading.notices);
}

}  // namespace

Format native_format() {
  return {
      .name = "native",
      .holds = [](const Document& document, Part part) { return part_of(document) == part; },
      .read_workload =
          [](Reading& reading) {
            reading.job.network = read_native_workload(only(reading.workloads).yaml(),
                                                       reading.options, reading.notices);
          },
      .read_chip =
          [](Reading& reading) {
            reading.job.chip = read_native_chip(only(reading.chips).yaml(), reading.notices);
          },
      .read_mappings = read_mappings,
  };
}

namespace {

void note_unused_axes(const Memory& memory, Role role, const std::vector<const Layer*>& layers,
                      Notices& notices) {
  std::set<std::string> words(memory.layouts[role].order.begin(), memory.layouts[role].order.end());
  for (const auto& [word, multiple] : memory.layouts[role].multiples) words.insert(word);
  // A chip is written for many networks, so a class that the role can have needs no notice.
  static const PerRole<std::vector<std::string>> classes{
      {{{"group", "filter", "channel", "tap", "row_tap"},
        {"group", "position", "row", "column", "channel", "tap", "row_tap"},
        {"group", "filter", "position", "row", "column"}}}};
  std::vector<std::string> usual = classes[role];
  usual.emplace_back(kDepth);
  for (const std::string& word : usual) words.erase(word);
  if (words.empty()) return;
  for (const Layer* layer : layers) {
    for (const Operand& operand : layer->operands) {
      if (operand.role != role) continue;
      std::erase_if(words, [&](const std::string& word) {
        return std::ranges::any_of(dimensions_named(*layer, word),
                                   [&](int d) { return operand.index_with(d) != nullptr; });
      });
    }
  }
  for (const std::string& word : words) {
    notices.push_back(
        located(memory.where,
                fmt::format("no layer's {} has the axis '{}' that the layout of '{}' names; {}",
                            name_of(role), word, memory.name, suggest(word, usual))));
  }
}

}  // namespace

void note_unused_chip_rules(const Job& job, Notices& notices) {
  const std::vector<const Layer*> layers = layers_of(job.network);
  if (!job.chip || layers.empty()) return;
  // Passes name dimensions as the order of a level does.
  Constraints named = job.chip->constraints;
  for (const Level& level : job.chip->levels) {
    const auto* memory = std::get_if<Memory>(&level);
    if (memory == nullptr) continue;
    named.memories.push_back({.order = memory->passes.along, .where = memory->where});
    for (const Role role : kRoles) note_unused_axes(*memory, role, layers, notices);
  }
  for (const BadInput& error : native::unknown_names(named, layers, "no layer has the")) {
    notices.push_back(located(error.where(), error.cause() + "; " + error.remedy()));
  }
}

void explain_near_native(const Document& document, Part part) {
  if (!is_text(document.bytes)) return;
  const Yaml& root = document.yaml().root;
  if (root.is_null())
    root.fail("the file is empty but for comments and spaces", "check that it is whole");
  if (!root.is_map()) return;
  const Keys known = part == Part::workload ? native::workload_keys()
                     : part == Part::chip   ? native::chip_keys()
                                            : native::mapping_keys();
  const auto is_near = [&](const Yaml& entry) {
    return suggest(entry.key(), known).starts_with("did you mean");
  };
  if (std::ranges::all_of(root.entries(), is_near)) root.allow_keys(known);
}

}  // namespace tilewright
