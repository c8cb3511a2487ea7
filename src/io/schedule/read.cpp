#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/units.h"
#include "io/native/rules.h"
#include "io/schedule/schedule_file.h"
#include "io/text/file.h"
#include "model/cost.h"
#include "model/validity.h"
#include "schedule/fusion/layout.h"
#include "schedule/fusion/loads.h"
#include "schedule/graph/lowering.h"

namespace tilewright {
namespace {

using native::optional;
using schedule::kNone;

constexpr Count kMostOffset = Count{1} << 56;
const char* const kRemedy = "give the workload, chip and flags for which the schedule was made";

// Every key but those that the reader takes as they are must say what the writer would.
void require_agreement(const Yaml& given, const Yaml& expected) {
  if (expected.is_scalar()) {
    const std::optional<Count> number = parse_count(given.text());
    if (same_word(given.text(), expected.text()) ||
        (number && number == parse_count(expected.text()))) {
      return;
    }
    given.fail(fmt::format("'{}' is '{}', where the rest of the schedule gives '{}'", given.key(),
                           given.text(), expected.text()),
               kRemedy);
  }
  if (expected.is_list()) {
    const std::vector<Yaml> own = given.items();
    const std::vector<Yaml> wanted = expected.items();
    if (own.size() != wanted.size()) {
      given.fail(fmt::format("'{}' has {} entries, where the rest of the schedule gives {}",
                             given.key(), own.size(), wanted.size()),
                 kRemedy);
    }
    for (std::size_t i = 0; i < own.size(); ++i) require_agreement(own[i], wanted[i]);
    return;
  }
  native::Keys keys;
  for (const Yaml& entry : expected.entries()) keys.push_back(entry.key());
  given.allow_keys(keys);
  for (const Yaml& entry : expected.entries()) {
    if (entry.key() != "nest") require_agreement(given.at(entry.key()), entry);
  }
}

// An edited nest may unroll only what the chip allows. How full things are depends on the tile.
Constraints rules_of_arrays(const Constraints& chip) {
  Constraints rules{.arrays = chip.arrays};
  for (ArrayRule& rule : rules.arrays) rule.least_utilization = 0;
  return rules;
}

class Reader {
 public:
  Reader(const Yaml& root, const schedule::StepGraph& graph, const Architecture& chip)
      : root_(root), graph_(graph), chip_(chip), homes_(schedule::offchip_homes(graph)) {
    for (const Memory& memory : graph.memories) memories_.push_back(memory.name);
    for (int v = 0; v < std::ssize(graph.values); ++v) values_[graph.values[v].name] = v;
  }

  schedule::Schedule read() {
    const std::vector<Yaml> groups = root_.at("groups").items();
    std::vector<schedule::Decision> decisions;
    int next = 0;
    for (const Yaml& group : groups) decisions.push_back(read_steps(group, next));
    if (next < graph_.step_count()) {
      root_.at("groups").fail(fmt::format("no group runs '{}'", graph_.steps[next].layer.name),
                              "check that the file is whole");
    }
    for (const Yaml& tensor : optional(root_, "tensors").items()) read_home(tensor);
    for (std::size_t g = 0; g < groups.size(); ++g) read_decision(groups[g], decisions[g]);

    auto schedule = lay_out(graph_, decisions, homes_, schedule::capacities_of(graph_));
    if (!schedule) refuse(groups, decisions);
    read_offsets(optional(root_, "tensors"), schedule->homes);
    for (std::size_t g = 0; g < groups.size(); ++g) read_group(groups[g], schedule->groups[g]);
    return std::move(*schedule);
  }

 private:
  [[noreturn]] void refuse(const std::vector<Yaml>& groups,
                           const std::vector<schedule::Decision>& decisions) const {
    int refused = 0;
    if (!lay_out(graph_, decisions, homes_, schedule::Room(memories_.size(), kUnlimited),
                 &refused)) {
      groups[refused].fail("these steps cannot run as this group says", kRemedy);
    }
    lay_out(graph_, decisions, homes_, schedule::capacities_of(graph_), &refused);
    throw Infeasible(groups[refused].where(),
                     "the tensors and buffers that are live in this group overfill a memory",
                     "schedule the workload for this chip");
  }

  int memory_of(const Yaml& entry) const {
    const Yaml name = entry.at("memory");
    native::require_known(name.text(), memories_, "the chip has no memory", name.where());
    return static_cast<int>(std::ranges::find(memories_, name.text()) - memories_.begin());
  }

  int value_of(const Yaml& entry) const {
    const auto value = values_.find(entry.at("name").text());
    if (value != values_.end()) return value->second;
    entry.fail(fmt::format("the workload has no tensor '{}'", entry.at("name").text()), kRemedy);
  }

  void read_home(const Yaml& tensor) {
    const int id = value_of(tensor);
    const schedule::Value& value = graph_.values[id];
    const int memory = homes_[id] = memory_of(tensor);
    const bool may_stay = value.movable || value.storage == Storage::constant;
    if (memory == value.offchip || (may_stay && std::ranges::count(value.hosts, memory) > 0))
      return;
    tensor.fail(fmt::format("'{}' cannot lie in '{}'", value.name, memories_[memory]),
                fmt::format("leave it in '{}'", memories_[value.offchip]));
  }

  schedule::Decision read_steps(const Yaml& group, int& next) const {
    const int first = next;
    for (const Yaml& step : group.at("steps").items()) {
      const std::string name = step.at("name").text();
      if (next == graph_.step_count() || name != graph_.steps[next].layer.name) {
        step.fail(fmt::format("'{}' is not the workload's next step", name), kRemedy);
      }
      ++next;
    }
    if (next == first) group.fail("this group has no steps", "check that the file is whole");
    return {first, next - 1};
  }

  void read_decision(const Yaml& group, schedule::Decision& decision) const {
    const Layer& sink = graph_.steps[decision.last].layer;
    for (const Yaml& loop : optional(group, "loops").items()) {
      const std::optional<int> dimension = sink.find_dimension(loop.at("dimension").text());
      if (!dimension || decision.loops.size() == 2) {
        loop.fail(fmt::format("'{}' cannot be tiled by this loop", sink.name),
                  "name one or two dimensions of the group's last step");
      }
      decision.loops.push_back({*dimension, loop.at("size").count(),
                                loop.at("halo").choice({"keep", "recompute"}) == 0});
    }
    for (const Yaml& buffer : optional(group, "buffers").items()) {
      if (memory_of(buffer) != graph_.values[value_of(buffer)].offchip) {
        decision.buffer_memory = memory_of(buffer);
      }
    }
    decision.holds_weights = group.has("held");
    for (const int result : newborn(graph_, decision.last)) {
      if (homes_[result] != graph_.values[result].offchip) decision.result_memory = homes_[result];
    }
  }

  void read_offsets(const Yaml& list, std::vector<schedule::Block>& blocks) const {
    std::map<int, Count> offsets;
    for (const Yaml& entry : list.items()) {
      offsets[value_of(entry)] = 8 * entry.at("offset").count(0, kMostOffset);
    }
    for (schedule::Block& block : blocks) block.offset = offsets[block.value];
  }

  void read_group(const Yaml& entry, schedule::Group& group) const {
    read_offsets(optional(entry, "buffers"), group.buffers);
    read_offsets(optional(entry, "held"), group.held);
    const std::vector<Yaml> steps = entry.at("steps").items();
    for (std::size_t s = 0; s < steps.size(); ++s) {
      const schedule::Step& step = graph_.steps[group.decision.first + s];
      std::vector<schedule::Kernel>& kernels = group.stages[s].kernels;
      const std::vector<Yaml> given = optional(steps[s], "kernels").items();
      if (given.size() != kernels.size()) {
        steps[s].fail(fmt::format("'{}' has {} kernels, but its tiles have {} shapes",
                                  step.layer.name, given.size(), kernels.size()),
                      kRemedy);
      }
      for (std::size_t k = 0; k < kernels.size() && step.mapped > 0; ++k) {
        if (kernels[k].runs > 0) read_kernel(given[k], step, kernels[k]);
      }
    }
  }

  void read_kernel(const Yaml& entry, const schedule::Step& step, schedule::Kernel& kernel) const {
    Mapping mapping{.layer = step.layer.name, .where = entry.at("nest").where()};
    for (const native::NestItem& item : native::read_rules(entry, chip_).nest) {
      if (item.mark) mapping.nest.emplace_back(*item.mark);
      if (!item.loop) continue;
      if (item.loop->least != item.loop->most) {
        throw BadInput(item.where, "a schedule cannot leave a factor open", "give a number");
      }
      mapping.nest.emplace_back(
          Loop{item.loop->dimension, item.loop->least, item.array, item.where.line, item.level});
    }
    kernel.nest = resolve(kernel.problem, mapping);
    const Traffic traffic = evaluate(kernel.problem, kernel.nest).traffic;
    require_valid(kernel.problem, kernel.nest, traffic, rules_of_arrays(step.constraints));
    kernel.slots = slots_of(graph_, step, kernel.problem, traffic);
    const std::vector<Yaml> tiles = optional(entry, "tiles").items();
    for (std::size_t t = 0; t < std::min(tiles.size(), kernel.slots.size()); ++t) {
      kernel.slots[t].offset = tiles[t].at("offset").count(0, kMostOffset);
    }
  }

  const Yaml& root_;
  const schedule::StepGraph& graph_;
  const Architecture& chip_;
  schedule::Homes homes_;
  native::Keys memories_;
  std::map<std::string, int> values_;
};

}  // namespace

std::optional<YamlFile> open_schedule(const std::string& name,
                                      const std::map<std::string, std::string_view>& held) {
  std::error_code ignored;
  if (!held.contains(name) && !std::filesystem::is_regular_file(name, ignored)) return std::nullopt;
  try {
    const std::string text =
        held.contains(name) ? std::string(held.at(name)) : read_file(name, kMaxYamlBytes);
    // Saved mappings can be long, and their own reader parses them.
    if (text.find("\nmappings:\n") != std::string::npos) return std::nullopt;
    YamlFile file = parse_yaml(text, name);
    if (file.root.has("groups") || file.root.has("free_fusions")) return file;
    return std::nullopt;
  } catch (const BadInput&) {
    return std::nullopt;  // The reader of mappings names the fault.
  }
}

SavedSchedule read_schedule(const YamlFile& file, const Network& network,
                            const Architecture& chip) {
  const Yaml& root = native::open_root(
      file, {"version", "network", "chip", "free_fusions", "loads", "tensors", "groups"});
  SavedSchedule saved{schedule::lower(network, chip)};
  if (root.at("free_fusions").flag()) saved.graph = with_free_fusions(std::move(saved.graph));
  if (root.at("loads").flag()) saved.graph = with_loads(std::move(saved.graph));
  saved.schedule = Reader(root, saved.graph, chip).read();
  const Yaml expected =
      parse_yaml(write_schedule("", "", saved.graph, saved.schedule), root.where().file).root;
  for (const char* key : {"tensors", "groups"}) {
    if (expected.has(key)) require_agreement(root.at(key), expected.at(key));
  }
  return saved;
}

}  // namespace tilewright
