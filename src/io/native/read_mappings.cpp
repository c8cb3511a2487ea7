#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "core/base/named.h"
#include "core/mapping/alike.h"
#include "core/mapping/nest.h"
#include "core/workload/dimension_names.h"
#include "io/native/native.h"
#include "io/native/rules.h"

namespace tilewright {
namespace native {
namespace {

using Entry = std::shared_ptr<const Rules>;

bool matches_op(const std::string& op, const Layer& layer) {
  return same_word(op, layer.op) || same_word(op, name_of(layer.kind));
}

// What a nest says of one layer. One that serves several passes over the dimensions, operands and
// levels that this layer lacks.
std::vector<NestItem> nest_for(const Problem& problem, std::vector<NestItem> nest) {
  for (NestItem& item : nest) {
    if (!item.loop) continue;
    const std::string& name = item.loop->dimension;
    const bool known = problem.layer.find_dimension(name) ||
                       (!item.array.empty() && std::ranges::count(dimension_words(), name) > 0);
    if (!known || (item.array.empty() && item.loop->most == 1)) item.loop.reset();
  }
  std::erase_if(nest, [&](const NestItem& item) {
    if (!item.mark)
      return item.array.empty() ? !item.loop : index_named(problem.arrays, item.array) < 0;
    return index_named(problem.memories, item.mark->memory) < 0 ||
           problem.operands_named(item.mark->operand).empty();
  });
  return nest;
}

// Why a nest is no whole mapping; empty if it is one.
std::string what_is_open(const Layer& layer, const std::vector<NestItem>& nest) {
  std::vector<double> covered(layer.dimensions.size(), 1);
  for (const NestItem& item : nest) {
    if (!item.loop) continue;
    const auto d = layer.find_dimension(item.loop->dimension);
    if (!d) return fmt::format("'{}' is a class of dimensions", item.loop->dimension);
    if (item.loop->least != item.loop->most) {
      return fmt::format("the factor of '{}' is open", item.loop->dimension);
    }
    covered[*d] *= static_cast<double>(item.loop->least);
  }
  for (std::size_t d = 0; d < covered.size(); ++d) {
    const Dimension& dimension = layer.dimensions[d];
    if (covered[d] >= static_cast<double>(dimension.size)) continue;
    return fmt::format("the loops over '{}' cover {:.0f} of its {}", dimension.name, covered[d],
                       dimension.size);
  }
  return "";
}

Mapping mapping_of(const Layer& layer, const std::vector<NestItem>& nest,
                   const SourceLocation& where) {
  Mapping mapping{.layer = layer.name, .where = where};
  for (const NestItem& item : nest) {
    if (item.mark) mapping.nest.emplace_back(*item.mark);
    if (!item.loop) continue;
    mapping.nest.emplace_back(
        Loop{item.loop->dimension, item.loop->least, item.array, item.where.line, item.level});
  }
  return mapping;
}

// The constraints that only this nest meets: every array, loop, mark and bypass is fixed.
Constraints pinning(const Problem& problem, const Nest& nest) {
  std::vector<NestItem> items;
  for (const Array& array : problem.arrays)
    items.push_back({.array = array.name, .where = nest.where});
  std::vector<int> below(nest.loops.size() + 1);  // Loops in time, from each position on.
  for (std::size_t i = nest.loops.size(); i-- > 0;) {
    below[i] = below[i + 1] + (nest.loops[i].array == kInTime ? 1 : 0);
  }
  for (const NestLoop& loop : nest.loops) {
    items.push_back({.loop = FactorRule{problem.layer.dimensions[loop.dimension].name, loop.factor,
                                        loop.factor},
                     .array = loop.array == kInTime ? "" : problem.arrays[loop.array].name,
                     .where = nest.where});
  }
  Constraints constraints = constraints_of(items, nest.where);
  for (int o = 0; o < std::ssize(nest.marks); ++o) {
    const std::string& operand = problem.layer.operands[o].name;
    for (const int m : problem.holders(o)) {
      const auto mark = std::ranges::find(nest.marks[o], m, &NestMark::memory);
      if (mark == nest.marks[o].begin()) continue;  // The top memory leaves no choice.
      MemoryRule rule{.memory = problem.memories[m].name, .where = nest.where};
      (mark == nest.marks[o].end() ? rule.bypass : rule.keep).push_back(operand);
      if (mark != nest.marks[o].end()) {
        constraints.marks.push_back({rule.memory, operand, below[mark->position], mark->slides});
      }
      constraints.memories.push_back(std::move(rule));
    }
  }
  return constraints;
}

LayerDirective directive_of(const Rules& rules, const Problem& problem) {
  const SourceLocation& where = rules.constraints.where;
  const std::vector<NestItem> nest = nest_for(problem, rules.nest);
  LayerDirective directive;
  directive.open = what_is_open(problem.layer, nest);
  if (directive.open.empty()) directive.mapping = mapping_of(problem.layer, nest, where);
  // Without any mark, the marks are the mapper's to choose.
  const bool whole = directive.mapping && std::ranges::any_of(nest, [](const NestItem& item) {
                       return item.mark.has_value();
                     });
  directive.constraints =
      rules.constraints & (whole ? pinning(problem, look_up(problem, *directive.mapping))
                                 : constraints_of(nest, where));
  return directive;
}

// The entries of all mapping files. A layer takes the one that names it most closely.
class Entries {
 public:
  Entries(const Network& network, const Architecture& chip, Notices& notices)
      : chip_(chip), notices_(notices), layers_(layers_of(network)) {
    for (const Layer* layer : layers_) by_name_[layer->name] = layer;
  }

  void add(const Yaml& map) {
    if (map.has("layer") && map.has("op"))
      map.fail("an entry has both 'layer' and 'op'", "keep one");
    const Entry entry = std::make_shared<Rules>(read_rules(map, chip_));
    const std::string key = map.has("layer") ? "layer" : "op";
    if (!map.has(key)) {
      claim(table_.fallback, entry, map, "the default");
      return check_names(*entry, layers_, "no layer has the");
    }
    if (map.at(key).items().empty())
      map.fail(fmt::format("'{}' is empty", key), "name one, or remove it");
    std::vector<const Layer*> served;
    for (const Yaml& name : map.at(key).items()) {
      key == "layer" ? add_layer(name, entry, served) : add_op(name, entry, served);
    }
    if (served.empty()) return;
    check_names(*entry, served,
                served.size() == 1 ? fmt::format("layer '{}' has no", served[0]->name)
                                   : "no layer of this entry has the");
  }

  auto lookup() && {
    return [table = std::move(table_)](const Problem& problem, Notices& /*notices*/) {
      const Entry entry = table.find(problem.layer);
      return entry ? directive_of(*entry, problem) : LayerDirective{};
    };
  }

 private:
  struct Table {
    std::unordered_map<std::string, Entry> layers;
    std::vector<std::pair<std::string, Entry>> ops;
    Entry fallback;

    Entry find(const Layer& layer) const {
      if (const auto named = layers.find(layer.name); named != layers.end()) return named->second;
      for (const std::string_view wanted : {std::string_view{layer.op}, name_of(layer.kind)}) {
        for (const auto& [op, entry] : ops) {
          if (same_word(op, wanted)) return entry;
        }
      }
      return fallback;
    }
  };

  static void claim(Entry& slot, const Entry& entry, const Yaml& place, const std::string& what) {
    if (slot) {
      place.fail(fmt::format("{} has a second entry", what),
                 located(slot->constraints.where, "the first is here; merge the two"));
    }
    slot = entry;
  }

  void add_layer(const Yaml& name, const Entry& entry, std::vector<const Layer*>& served) {
    claim(table_.layers[name.text()], entry, name, fmt::format("layer '{}'", name.text()));
    if (const auto layer = by_name_.find(name.text()); layer != by_name_.end()) {
      check_levels(*entry, *layer->second);
      return served.push_back(layer->second);
    }
    Keys names;
    for (const Layer* layer : layers_) names.push_back(layer->name);
    require_known(name.text(), names, "the workload has no layer", name.where());
  }

  // One file may serve several workloads, so an operator that this one lacks is no error.
  void add_op(const Yaml& op, const Entry& entry, std::vector<const Layer*>& served) {
    auto known = std::ranges::find_if(table_.ops,
                                      [&](auto& row) { return same_word(row.first, op.text()); });
    if (known == table_.ops.end()) known = table_.ops.insert(known, {op.text(), nullptr});
    claim(known->second, entry, op, fmt::format("'{}'", op.text()));
    const std::size_t before = served.size();
    Keys ops;
    for (const Layer* layer : layers_) {
      if (matches_op(op.text(), *layer)) served.push_back(layer);
      if (std::ranges::count(ops, layer->op) == 0) ops.push_back(layer->op);
    }
    if (served.size() > before) return;
    notices_.push_back(
        located(op.where(), fmt::format("no layer is a '{}', so this entry is unused; {}",
                                        op.text(), suggest(op.text(), ops))));
  }

  static void check_names(const Rules& rules, const std::vector<const Layer*>& layers,
                          const std::string& subject) {
    const auto require = [&](const Constraints& constraints) {
      const std::vector<BadInput> errors = unknown_names(constraints, layers, subject);
      if (!errors.empty()) throw BadInput{errors.front()};
    };
    require(rules.constraints);
    for (const NestItem& item : rules.nest) {
      if (item.loop && item.loop->most == 1) continue;
      NestItem alone = item;  // One at a time, so that an error has its line.
      alone.pin = true;
      require(constraints_of({alone}, item.where));
    }
  }

  // An entry that names its layer must not count on levels that another unit has.
  void check_levels(const Rules& rules, const Layer& layer) {
    const std::size_t number = distinct_.number_of(layer);
    if (number == problems_.size()) problems_.push_back(make_problem(layer, chip_));
    const Problem& problem = problems_[number];
    const Constraints all = rules.constraints & constraints_of(rules.nest, rules.constraints.where);
    const auto require = [&](bool reached, const std::string& level, const SourceLocation& where) {
      if (reached) return;
      throw BadInput(where,
                     fmt::format("layer '{}' runs on '{}', which does not use '{}'", layer.name,
                                 problem.compute.name, level),
                     "name only the levels above that unit");
    };
    for (const ArrayRule& rule : all.arrays)
      require(index_named(problem.arrays, rule.array) >= 0, rule.array, rule.where);
    for (const MemoryRule& rule : all.memories)
      require(index_named(problem.memories, rule.memory) >= 0, rule.memory, rule.where);
  }

  const Architecture& chip_;
  Notices& notices_;
  std::vector<const Layer*> layers_;
  std::unordered_map<std::string, const Layer*> by_name_;
  DistinctLayers distinct_;
  std::vector<Problem> problems_;  // Of the distinct layers that entries have named.
  Table table_;
};

}  // namespace
}  // namespace native

std::function<LayerDirective(const Problem&, Notices&)> read_native_mappings(
    const std::vector<YamlFile>& files, const Job& job, Notices& notices) {
  using native::operator+;
  if (!job.chip || job.network.subgraphs.empty()) {
    throw BadInput({}, "a mapping needs its workload and its chip", "give both");
  }
  native::Entries entries{job.network, *job.chip, notices};
  for (const YamlFile& file : files) {
    const Yaml& root = native::open_root(file, native::mapping_keys());
    if (!root.has("mappings")) {
      entries.add(root);
      continue;
    }
    for (const Yaml& value : root.entries()) {
      if (same_word(value.key(), "version") || same_word(value.key(), "mappings")) continue;
      value.fail(fmt::format("'{}' stands beside 'mappings'", value.key()),
                 "move it into an entry");
    }
    if (root.at("mappings").is_null())
      root.fail("'mappings' is empty", "check that the file is whole");
    for (const Yaml& map : root.at("mappings").items()) {
      map.allow_keys(native::rules_keys() + native::Keys{"layer", "op"});
      entries.add(map);
    }
  }
  return std::move(entries).lookup();
}

}  // namespace tilewright
