#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "io/peers/interstellar/interstellar.h"
#include "io/text/commas.h"

namespace tilewright::interstellar {
namespace {

constexpr std::array kOperands{Role::input, Role::output, Role::weight};  // In its files' order.
constexpr double kHalf = 0.5;

class ResourceReader {
 public:
  explicit ResourceReader(const Yaml& file)
      : file_(file),
        levels_(file.at("mem_levels").integer(1, kMaxMemories)),
        bits_(file.at("precision").integer(1, 1024)) {}

  Resource read() {
    Architecture& chip = resource_.chip;
    chip.where = file_.where();
    chip.name = std::filesystem::path{chip.where.file}.stem();
    chip.assume = {.short_tiles_in_full = true,
                   .timing = TimingModel::compute,
                   .reuse_across_levels = false,
                   .reloads_each_layer = true};
    chip.assume.compute_holds.values.fill(file_.has("mac_capacity") &&
                                          file_.at("mac_capacity").count(0) > 0);
    chip.constraints = {.even = true, .divisors = true, .bypass = false, .where = chip.where};
    resource_.folds = !file_.has("replication") || file_.at("replication").flag();
    if (const auto least = file_.find("utilization_threshold")) {
      if (least->number() < 0 || least->number() > 1) {
        least->fail("'utilization_threshold' is out of range", "give 0 to 1");
      }
      resource_.least_axis_use = resource_.folds ? least->number() : 0;
    }
    resource_.tiers.resize(levels_);
    for (int level = 0; level < levels_; ++level) read_axes(level);
    for (int level = levels_ - 1; level >= 0; --level) {
      for (const Array& axis : resource_.tiers[level].axes) add_axis(axis);
      add_memories(level);
    }
    chip.levels.emplace_back(Compute{.name = "mac", .where = chip.where});
    validate(chip);
    return std::move(resource_);
  }

 private:
  std::optional<Yaml> find(const char* key, int level) const {
    return file_.has(key) ? std::optional{at(key, level)} : std::nullopt;
  }

  Yaml at(const char* key, int level) const {
    const std::vector<Yaml> items = file_.at(key).items();
    if (std::ssize(items) != levels_) {
      file_.at(key).fail(
          fmt::format("'{}' has {} entries, and 'mem_levels' is {}", key, items.size(), levels_),
          "give one for each level, innermost first");
    }
    return items[level];
  }

  void read_axes(int level) {
    Tier& tier = resource_.tiers[level];
    const Yaml count = at("parallel_count", level);
    tier.units = count.count();
    const std::optional<Yaml> given_mode = find("parallel_mode", level);
    const int mode = given_mode ? given_mode->integer(0, 2) : tier.units > 1 ? 1 : 0;
    Array axis{.name = fmt::format("array{}_X", level),
               .size = tier.units,
               .where = count.where(),
               .interconnect = static_cast<Interconnect>(mode),
               .hop_pj = mode == 0 ? 0 : next_hop_price()};
    if (tier.units == 1) return;
    const std::optional<Yaml> shape = find("array_dim", level);
    if (!shape || shape->integer(1, 2) == 2) {
      axis.size = std::llround(std::sqrt(static_cast<double>(tier.units)));
      if (times(axis.size, axis.size) != tier.units) {
        count.fail(fmt::format("{} units make no square", tier.units),
                   "give 'array_dim' 1 for this level, or a native file for a rectangle");
      }
      tier.axes.push_back(axis);
      tier.axes.back().name = fmt::format("array{}_Y", level);
    }
    tier.axes.push_back(axis);
  }

  double next_hop_price() {
    const std::vector<Yaml> prices = file_.at("parallel_cost").items();
    if (hops_ == prices.size()) {
      file_.at("parallel_cost")
          .fail("'parallel_cost' has too few entries",
                "give one for each level whose 'parallel_mode' is not 0");
    }
    return prices[hops_++].number();
  }

  void add_axis(const Array& axis) {
    resource_.chip.levels.emplace_back(axis);
    resource_.chip.constraints.arrays.push_back({.array = axis.name,
                                                 .most_dimensions = resource_.folds ? 2 : 1,
                                                 .least_utilization = resource_.least_axis_use,
                                                 .where = axis.where});
  }

  // The part of a level that holds each role, or -1.
  PerRole<int> parts_of(int level) const {
    PerRole<int> parts;
    const std::optional<Yaml> row = find("memory_partitions", level);
    if (!row) return parts;
    const std::vector<Yaml> items = row->items();
    if (items.size() != kOperands.size()) {
      row->fail("a row of 'memory_partitions' does not have three entries",
                "give the part of the input, the output and the weight, or null");
    }
    const int most = static_cast<int>(at("capacity", level).items().size()) - 1;
    for (std::size_t i = 0; i < items.size(); ++i) {
      parts[kOperands[i]] = items[i].is_null() ? -1 : items[i].integer(0, std::max(most, 0));
    }
    return parts;
  }

  Memory memory_of(int level, const Yaml& bytes, const Yaml& price) const {
    Memory memory{.name = fmt::format("level{}", level),
                  .size = level + 1 == levels_ ? kUnlimited : times(bytes.count(), 8),
                  .width = bits_,
                  .assume = {.keeps_overlap = false,
                             .strided_space = StridedTile::box,
                             .free_fills = true,
                             .free_drains = true,
                             .free_partial_reads = true},
                  .where = bytes.where()};
    memory.pj.values.fill(price.number());
    memory.stored_bits.values.fill(bits_);
    return memory;
  }

  void add_memories(int level) {
    const std::vector<Yaml> sizes = at("capacity", level).items();
    const std::vector<Yaml> prices = at("access_cost", level).items();
    if (sizes.empty() || sizes.size() != prices.size()) {
      at("access_cost", level)
          .fail(fmt::format("level {} has {} capacities and {} prices", level, sizes.size(),
                            prices.size()),
                "give one of each for every part");
    }
    const PerRole<int> parts = parts_of(level);
    std::vector<std::string>& names = resource_.tiers[level].memories;
    for (int part = 0; part < std::ssize(sizes); ++part) {
      Memory memory = memory_of(level, sizes[part], prices[part]);
      if (sizes.size() > 1) memory.name += fmt::format("_part{}", part);
      for (const Role role : kRoles) memory.holds[role] = parts[role] == part;
      if (memory.holds == RoleSet{}) continue;
      if (!names.empty()) forbid_loops(names.back());
      names.push_back(memory.name);
      resource_.chip.levels.emplace_back(std::move(memory));
    }
    if (names.empty()) at("capacity", level).fail("this level holds no operand", "remove it");
    if (std::ssize(names) == std::ssize(sizes)) require_use(level, parts);
  }

  void forbid_loops(const std::string& memory) {
    MemoryRule rule{.memory = memory, .where = file_.where()};
    for (const DimensionClass kind : kDimensionClasses) {
      rule.factors.push_back({std::string{name_of(kind)}, 1, 1});
    }
    resource_.chip.constraints.memories.push_back(std::move(rule));
  }

  // A level is at least half full, and a divided one has a part that is more than that. One that
  // is an operand's outermost cannot choose.
  void require_use(int level, const PerRole<int>& parts) {
    const std::optional<Yaml> wanted = file_.find("invalid_underutilized");
    if ((wanted && !wanted->flag()) || level + 1 == levels_) return;
    const PerRole<int> above = parts_of(level + 1);
    if (std::ranges::any_of(kRoles,
                            [&](Role role) { return parts[role] >= 0 && above[role] < 0; })) {
      return;
    }
    const std::vector<std::string>& names = resource_.tiers[level].memories;
    resource_.chip.constraints.memories.push_back(
        {.memory = names.back(),
         .least_utilization = at("capacity", level).is_list() ? std::nextafter(kHalf, 1) : kHalf,
         .where = file_.where(),
         .other_parts = {names.begin(), names.end() - 1}});
  }

  const Yaml& file_;
  int levels_;
  int bits_;
  std::size_t hops_ = 0;
  Resource resource_;
};

}  // namespace

Resource read_resource(const Yaml& resource, Notices& notices) {
  resource.allow_keys({"mem_levels", "capacity", "access_cost", "static_cost", "parallel_count",
                       "parallel_mode", "parallel_cost", "array_dim", "mac_capacity", "precision",
                       "memory_partitions", "invalid_underutilized", "utilization_threshold",
                       "replication", "capacity_scale", "access_cost_scale", "explore_points"});
  note_doubtful_comma(resource, notices);
  const std::vector<Yaml> fixed = resource.find("static_cost").value_or(Yaml{}).items();
  if (std::ranges::any_of(fixed,
                          [](const Yaml& cost) { return cost.is_list() || cost.number() != 0; })) {
    notices.push_back(located(resource.at("static_cost").where(),
                              "'static_cost' is not counted, as in Interstellar; a native chip "
                              "has 'leakage_pj'"));
  }
  if (resource.has("capacity_scale") || resource.has("access_cost_scale") ||
      resource.has("explore_points")) {
    notices.push_back(located(resource.where(),
                              "'capacity_scale', 'access_cost_scale' and 'explore_points' describe "
                              "a sweep, of which this chip is the first point"));
  }
  return ResourceReader(resource).read();
}

}  // namespace tilewright::interstellar
