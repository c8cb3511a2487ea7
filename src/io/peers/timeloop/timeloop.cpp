#include "io/peers/timeloop/timeloop.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/one_layer.h"
#include "io/peers/timeloop/sections.h"
#include "model/traffic/traffic.h"
#include "model/validity.h"

namespace tilewright::timeloop {
namespace {

using Keys = std::vector<std::string>;

const Keys kConstraintSections{"constraints", "mapspace_constraints", "architecture_constraints",
                               "arch_constraints"};
// These feed Timeloop's estimators, whose result is the energy table.
const Keys kEstimatorSections{"compound_components", "components", "ART", "globals"};
const Keys kOtherSections{"architecture",
                          "problem",
                          "mapping",
                          "mapper",
                          "ERT",
                          "variables",
                          "mapspace",
                          "sparse_optimizations",
                          "dumped_by_timeloop_front_end"};

bool is_among(const std::string& key, const Keys& keys) {
  return std::ranges::any_of(keys, [&](const std::string& known) { return same_word(known, key); });
}

bool is_section(const std::string& key) {
  return is_among(key, kConstraintSections) || is_among(key, kEstimatorSections) ||
         is_among(key, kOtherSections);
}

// Every file gives every part, since users group them freely.
bool holds(const Document& document, Part /*part*/) {
  if (!is_text(document.bytes)) return false;
  if (is_template(document.bytes)) return true;
  const Yaml& root = document.yaml().root;
  if (!root.is_map() || root.has("levels") || root.has("layers") || root.has("nest")) return false;
  return std::ranges::any_of(root.entries(), [](const Yaml& entry) {
    if (same_word(entry.key(), "constraints")) return entry.has("targets") || entry.is_list();
    return is_section(entry.key()) && (entry.is_map() || entry.is_list());
  });
}

bool is_chip(const Document& document) {
  const Yaml& root = expand(document).root;
  return (root.has("architecture") || root.has("ERT")) && !root.has("problem");
}

bool is_ours(const std::vector<Document>& documents) {
  return !documents.empty() && documents.front().format->holds == holds;
}

// The top-level entries of all Timeloop files of a job.
class Sections {
 public:
  explicit Sections(const Reading& reading) {
    std::set<std::string_view> seen;
    for (const auto* documents : {&reading.workloads, &reading.chips, &reading.mappings}) {
      if (!is_ours(*documents)) continue;
      for (const Document& document : *documents) {
        if (!seen.insert(document.bytes).second) continue;
        const YamlFile& file = expand(document);
        file.refuse_duplicates();
        entries_.insert(entries_.end(), file.root.entries().begin(), file.root.entries().end());
      }
    }
  }

  const std::vector<Yaml>& all() const { return entries_; }

  std::vector<Yaml> named(const Keys& keys) const {
    std::vector<Yaml> found;
    std::ranges::copy_if(entries_, std::back_inserter(found),
                         [&](const Yaml& entry) { return is_among(entry.key(), keys); });
    return found;
  }

  std::optional<Yaml> find(const std::string& key) const {
    const std::vector<Yaml> found = named({key});
    if (found.size() > 1) {
      found[1].fail(fmt::format("'{}' is given in {} too", key, found[0].where().file),
                    "give only one of them");
    }
    return found.empty() ? std::nullopt : std::optional{found.front()};
  }

  Yaml at(const std::string& key, const Document& expected) const {
    if (const std::optional<Yaml> found = find(key)) return *found;
    throw BadInput({expected.name}, fmt::format("none of the Timeloop files has '{}:'", key),
                   "add the file that has; an argument may repeat");
  }

 private:
  std::vector<Yaml> entries_;
};

// The problem, if the workload is Timeloop's. Its notices come when the workload is read.
std::optional<Layer> problem_of(const Reading& reading, const Sections& sections) {
  if (!is_ours(reading.workloads)) return std::nullopt;
  Notices unsaid;
  return read_problem(sections.at("problem", reading.workloads.front()), unsaid);
}

void check_sections(const Sections& sections, const Reading& reading) {
  for (const Yaml& entry : sections.all()) {
    const std::string& key = entry.key();
    if (same_word(key, "sparse_optimizations")) refuse_unless_idle(entry);
    if (same_word(key, "mapspace")) {
      for (const Yaml& setting : entry.entries()) {
        const bool usual = setting.key() == "template" && same_word(setting.text(), "uber");
        if (!usual && setting.key() != "version") refuse_unless_idle(setting);
      }
    }
    const bool replaced =
        (is_among(key, {"architecture", "ERT"}) && !reading.chips.empty() &&
         !is_ours(reading.chips)) ||
        (same_word(key, "problem") && !reading.workloads.empty() && !is_ours(reading.workloads));
    if (replaced) {
      reading.notices.push_back(
          located(entry.where(), fmt::format("'{}' is not used: another file gives that", key)));
    } else if (!is_section(key) && key.find("ignore") == std::string::npos) {
      entry.fail(fmt::format("'{}' is no section of a Timeloop file that is supported", key),
                 suggest(key, kOtherSections));
    }
  }
}

void read_objective(const Yaml& mapper, Reading& reading) {
  if (const auto loops = mapper.find("max_temporal_loops_in_a_mapping")) {
    if (loops->text() != "-1") refuse_unless_idle(*loops);
  }
  const Yaml metrics = mapper.find("optimization_metrics")
                           .value_or(mapper.find("optimization_metric").value_or(Yaml{}));
  Keys objectives;
  for (const Yaml& metric : metrics.items()) {
    objectives.push_back(
        Keys{"edp", "cycles", "energy"}[metric.choice({"edp", "delay", "energy"})]);
  }
  // Ties are broken by the other of energy and cycles, which settles EDP too.
  reading.job.objective = objectives.empty() ? "edp" : objectives.front();
}

void read_constraints(const Sections& sections, Reading& reading) {
  std::vector<Directive> directives;
  for (const Yaml& section : sections.named(kConstraintSections)) {
    if (section.is_map()) section.allow_keys({"version", "targets"});
    const std::vector<Directive> more =
        read_directives(section.is_map() ? section.at("targets") : section);
    directives.insert(directives.end(), more.begin(), more.end());
  }
  if (sections.named(kConstraintSections).empty() || !reading.job.chip) return;
  Architecture& chip = *reading.job.chip;
  const std::optional<Layer> layer = problem_of(reading, sections);
  chip.constraints = chip.constraints &
                     to_constraints(directives, layer ? &*layer : nullptr, chip, reading.notices);
}

// Timeloop's model costs a mapping whatever the constraints say, so those that it breaks are only
// noted.
void read_mapping(const Yaml& section, Reading& reading) {
  Constraints lifted;
  if (reading.job.chip && is_ours(reading.chips)) std::swap(lifted, reading.job.chip->constraints);
  reading.job.directive_for = [directives = read_directives(section), where = section.where(),
                               lifted](const Problem& problem, Notices& notices) {
    const Nest nest = to_nest(directives, problem, where);
    const Traffic traffic = count_traffic(problem, nest);
    if (violations_of(problem, nest, traffic, {}).empty()) {
      for (const Violation& broken : violations_of(problem, nest, traffic, lifted)) {
        notices.push_back(
            located(where, "the mapping is outside the constraints: " + broken.cause));
      }
    }
    return LayerDirective{to_mapping(problem, nest), {.where = where}};
  };
}

// What may stand in any of the files is read with the last part that has one.
void read_rest(Reading& reading) {
  const Sections sections(reading);
  check_sections(sections, reading);
  read_constraints(sections, reading);
  if (const std::optional<Yaml> mapper = sections.find("mapper")) read_objective(*mapper, reading);
  const std::optional<Yaml> mapping = sections.find("mapping");
  if (!mapping) return;
  if (!reading.mappings.empty() && !is_ours(reading.mappings)) {
    mapping->fail("a mapping is given in " + reading.mappings.front().name + " too",
                  "give only one of them");
  }
  read_mapping(*mapping, reading);
}

void read_chip(Reading& reading) {
  const Sections sections(reading);
  const Yaml architecture = sections.at("architecture", reading.chips.front());
  std::optional<EnergyTable> energies;
  if (const std::optional<Yaml> table = sections.find("ERT")) energies.emplace(*table);
  Design design = read_architecture(architecture, sections.named({"variables"}),
                                    energies ? &*energies : nullptr, reading.notices);
  const std::optional<Layer> layer = problem_of(reading, sections);
  const Layer* names = layer ? &*layer : nullptr;
  restrict_holdings(design.directives, names, design.chip);
  design.chip.constraints = design.chip.constraints &
                            to_constraints(design.directives, names, design.chip, reading.notices);
  reading.job.chip = std::move(design.chip);
  if (!is_ours(reading.workloads) && !is_ours(reading.mappings)) read_rest(reading);
}

void read_workload(Reading& reading) {
  const Layer layer =
      read_problem(Sections(reading).at("problem", reading.workloads.front()), reading.notices);
  reading.job.network = network_of(layer);
  if (!is_ours(reading.mappings)) read_rest(reading);
}

}  // namespace
}  // namespace tilewright::timeloop

namespace tilewright {

Format timeloop_format() {
  return {"Timeloop",          timeloop::holds,     timeloop::read_workload,
          timeloop::read_chip, timeloop::read_rest, timeloop::is_chip};
}

}  // namespace tilewright
