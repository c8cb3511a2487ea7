#include "commands/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace tilewright {
namespace {

// A name, and how many layers of that name came before it.
using LayerKey = std::pair<std::string, int>;

// Per layer, its entry.
std::map<LayerKey, std::size_t> index_layers(const SavedResult& result) {
  std::map<std::string, int> seen;
  std::map<LayerKey, std::size_t> index;
  for (std::size_t e = 0; e < result.entries.size(); ++e) {
    for (const std::string& name : result.entries[e].layers) index[{name, seen[name]++}] = e;
  }
  return index;
}

// Disjoint sets, each known by its least member.
class Sets {
 public:
  explicit Sets(std::size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::size_t find(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(std::size_t a, std::size_t b) {
    const std::size_t first = find(a);
    const std::size_t second = find(b);
    parents_[std::max(first, second)] = std::min(first, second);
  }

 private:
  std::vector<std::size_t> parents_;
};

void add_entry(const SavedEntry& entry, std::optional<SavedEntry>& sum) {
  if (!sum) {
    sum = entry;
    return;
  }
  sum->layers.insert(sum->layers.end(), entry.layers.begin(), entry.layers.end());
  sum->cost += entry.cost;
  sum->bottleneck.clear();
  sum->nest.clear();
}

std::vector<std::string> names_of(const ComparedLayers& row) {
  std::vector<std::string> names = row.before ? row.before->layers : std::vector<std::string>{};
  if (!row.after) return names;
  std::map<std::string, int> unmatched;
  for (const std::string& name : names) ++unmatched[name];
  for (const std::string& name : row.after->layers) {
    if (unmatched[name]-- <= 0) names.push_back(name);
  }
  return names;
}

// Entries that share a layer, directly or not, make one row.
std::vector<ComparedLayers> match(const SavedResult& before, const SavedResult& after) {
  const std::size_t offset = before.entries.size();
  const std::size_t count = offset + after.entries.size();
  Sets sets(count);
  const auto first = index_layers(before);
  for (const auto& [key, entry] : index_layers(after)) {
    if (const auto found = first.find(key); found != first.end()) {
      sets.join(found->second, offset + entry);
    }
  }
  std::map<std::size_t, ComparedLayers> by_set;
  for (std::size_t e = 0; e < count; ++e) {
    ComparedLayers& row = by_set[sets.find(e)];
    if (e < offset) {
      add_entry(before.entries[e], row.before);
    } else {
      add_entry(after.entries[e - offset], row.after);
    }
  }
  std::vector<ComparedLayers> rows;
  for (auto& [set, row] : by_set) {
    row.names = names_of(row);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<ComparedPart> match_parts(const SavedResult& before, const SavedResult& after) {
  std::vector<ComparedPart> parts;
  if (before.parts.empty() || after.parts.empty()) return parts;
  std::map<std::string, std::size_t> places;
  const auto part_named = [&](const std::string& name) -> ComparedPart& {
    const auto [place, added] = places.emplace(name, parts.size());
    return added ? parts.emplace_back(ComparedPart{name}) : parts[place->second];
  };
  for (const EnergyPart& part : before.parts) part_named(part.name).before_pj += part.pj;
  for (const EnergyPart& part : after.parts) part_named(part.name).after_pj += part.pj;
  return parts;
}

void note_differences(const Comparison& comparison, Notices& notices) {
  const auto matched = std::ranges::count_if(
      comparison.rows, [](const ComparedLayers& row) { return row.before && row.after; });
  if (matched < std::ssize(comparison.rows)) {
    notices.emplace_back(matched == 0
                             ? "the two results have no layer's name in common"
                             : "some layers are in only one result, and count in its total");
  }
  if (comparison.before.clock_mhz != comparison.after.clock_mhz) {
    notices.emplace_back(comparison.has_clocks()
                             ? "the clocks differ, so compare the time and not the cycles"
                             : "only one result has a clock, so only cycles are compared");
  }
  for (const SavedResult* result : {&comparison.before, &comparison.after}) {
    if (result->not_modelled.empty()) continue;
    notices.push_back(fmt::format("{} leaves out operators that are not modelled: {}, from '{}' on",
                                  result->file, result->not_modelled.size(),
                                  result->not_modelled.front()));
  }
}

}  // namespace

std::optional<bool> ComparedLayers::same_mapping() const {
  if (!before || !after || before->nest.empty() || after->nest.empty()) return std::nullopt;
  return before->nest == after->nest;
}

Comparison compare_results(SavedResult before, SavedResult after, Notices& notices) {
  Comparison comparison{std::move(before), std::move(after)};
  comparison.rows = match(comparison.before, comparison.after);
  comparison.parts = match_parts(comparison.before, comparison.after);
  for (const ComparedLayers& row : comparison.rows) {
    if (!row.before || !row.after) continue;
    comparison.common_before += row.before->cost;
    comparison.common_after += row.after->cost;
  }
  note_differences(comparison, notices);
  return comparison;
}

}  // namespace tilewright
