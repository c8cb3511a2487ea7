#include "io/native/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/named.h"
#include "core/chip/levels.h"
#include "core/workload/dimension_names.h"

namespace tilewright::native {
namespace {

const Memory& memory_named(const Yaml& entry, const Architecture& chip) {
  if (const auto* memory = find_level<Memory>(chip, entry.key())) return *memory;
  entry.fail(fmt::format("the chip has no memory '{}'", entry.key()),
             suggest(entry.key(), LevelNames{chip}.memories));
}

bool has_any(const Yaml& map, const Keys& keys) {
  return std::ranges::any_of(keys, [&](const std::string& key) { return map.has(key); });
}

// A role in its one spelling; any other word may be an operand's name.
std::string operand_word(const std::string& word) {
  const auto role = role_named(word);
  return role ? std::string{name_of(*role)} : word;
}

// The same for a class of dimensions.
std::string dimension_word(const std::string& word) {
  for (const std::string& known : dimension_words()) {
    if (same_word(word, known)) return known;
  }
  return word;
}

Keys words_of(const Yaml& list, std::string (*spell)(const std::string&)) {
  Keys words = list.texts();
  for (std::string& word : words) word = spell(word);
  return words;
}

FactorRule read_factor(const Yaml& entry) {
  FactorRule rule{entry.key()};
  if (entry.is_map()) {
    entry.allow_keys({"at_least", "at_most"});
    if (const auto least = entry.find("at_least")) rule.least = least->count();
    if (const auto most = entry.find("at_most")) rule.most = most->count(rule.least);
  } else if (!same_word(entry.text(), "any")) {
    rule.least = rule.most = entry.count();
  }
  return rule;
}

// {k: 4, c: {at_most: 8}, x: any}, or names alone for open factors.
std::vector<FactorRule> read_factors(const Yaml& value) {
  std::vector<FactorRule> rules;
  for (const Yaml& item : value.items()) {
    if (item.is_scalar()) {
      rules.push_back({item.text()});
      continue;
    }
    for (const Yaml& entry : item.entries()) rules.push_back(read_factor(entry));
  }
  return rules;
}

double read_utilization(const Yaml& map) {
  const auto value = map.find("least_utilization");
  return value ? read_share(*value) : 0;
}

void read_keeps(const Yaml& item, const Architecture& chip, std::vector<NestItem>& nest) {
  item.allow_keys({"keep", "slide", "pin"});
  const bool slides = !item.has("slide") || item.at("slide").flag();
  const bool pin = item.has("pin") && item.at("pin").flag();
  const Yaml keep = item.at("keep");
  if (keep.is_null()) keep.fail("'keep' is empty", "write keep: {memory: [operands]}");
  for (const Yaml& entry : keep.entries()) {
    const std::string& memory = memory_named(entry, chip).name;
    if (entry.is_null()) entry.fail(fmt::format("'{}' is empty", memory), "list its operands");
    for (const std::string& operand : words_of(entry, operand_word)) {
      nest.push_back({.mark = Mark{memory, operand, slides, entry.where().line},
                      .pin = pin,
                      .where = entry.where()});
    }
  }
}

void read_loops(const Yaml& item, const Architecture& chip, std::vector<NestItem>& nest) {
  std::string level;
  if (item.has("for") && item.has("level")) {
    level = item.at("level").text();
    require_known(level, LevelNames{chip}.memories, "the chip has no memory", item.where());
  }
  if (item.entries().size() != (level.empty() ? 1 : 2)) {
    item.fail("an item of a nest is not one 'for', 'unroll' or 'keep'",
              "start each with a dash of its own");
  }
  const Yaml value = level.empty() ? item.entries().front() : item.at("for");
  if (value.is_null() || !(item.has("for") || item.has("unroll"))) {
    value.fail(fmt::format("'{}' has no loop or mark", value.key()),
               "write one, as in for: {k: 4}");
  }
  if (item.has("for")) {
    for (FactorRule& rule : read_factors(value))
      nest.push_back({.loop = rule, .where = value.where(), .level = level});
    return;
  }
  for (const Yaml& array : value.entries()) {
    require_known(array.key(), LevelNames{chip}.arrays, "the chip has no array", array.where());
    const std::vector<FactorRule> rules = read_factors(array);
    if (rules.empty()) nest.push_back({.array = array.key(), .where = array.where()});
    for (const FactorRule& rule : rules) {
      nest.push_back({.loop = rule, .array = array.key(), .where = array.where()});
    }
  }
}

void read_bypass(const Yaml& bypass, const Architecture& chip, Constraints& constraints) {
  if (bypass.is_scalar()) {
    constraints.bypass = bypass.flag();
    return;
  }
  for (const Yaml& entry : bypass.entries()) {
    constraints.memories.push_back({.memory = memory_named(entry, chip).name,
                                    .bypass = words_of(entry, operand_word),
                                    .where = entry.where()});
  }
}

void read_level_rules(const Yaml& levels, const Architecture& chip, Constraints& constraints) {
  const LevelNames names{chip};
  for (const Yaml& map : levels.entries()) {
    require_known(map.key(), names.memories + names.arrays, "the chip has no level", map.where());
    for (const Yaml& rule : map.items()) {
      if (std::ranges::count(names.arrays, map.key()) > 0) {
        rule.allow_keys(array_rule_keys());
        read_array_rule(rule, map.key(), constraints);
      } else {
        rule.allow_keys(memory_rule_keys());
        read_memory_rule(rule, memory_named(map, chip), constraints);
      }
    }
  }
}

// A dimension written twice on one array has the product of the two factors.
void add_unrolling(const NestItem& item, Constraints& constraints) {
  auto rule = std::ranges::find(constraints.arrays, item.array, &ArrayRule::array);
  if (rule == constraints.arrays.end()) {
    rule = constraints.arrays.insert(rule,
                                     {.array = item.array, .allow = Keys{}, .where = item.where});
  }
  if (!item.loop) return;
  const auto known = std::ranges::find(rule->factors, item.loop->dimension, &FactorRule::dimension);
  if (known == rule->factors.end()) return rule->factors.push_back(*item.loop);
  known->least = times(known->least, item.loop->least);
  const bool open = known->most == kUnlimited || item.loop->most == kUnlimited;
  known->most = open ? kUnlimited : times(known->most, item.loop->most);
}

}  // namespace

LevelNames::LevelNames(const Architecture& chip) {
  for_each_level<Memory>(chip, [&](const Memory& memory) { memories.push_back(memory.name); });
  for_each_level<Array>(chip, [&](const Array& array) { arrays.push_back(array.name); });
}

bool is_flag(const Yaml& value) {
  return value.is_scalar() &&
         std::ranges::any_of(Keys{"true", "false", "yes", "no", "on", "off"},
                             [&](auto& w) { return same_word(value.text(), w); });
}

Keys array_rule_keys() { return {"allow", "factors", "most_dimensions", "least_utilization"}; }

Keys memory_rule_keys() {
  return {"keep",      "bypass",    "factors",           "order",
          "innermost", "outermost", "least_utilization", "other_parts"};
}

Keys rules_keys() { return {"nest", "even", "divisors", "bypass", "levels"}; }

void read_array_rule(const Yaml& map, const std::string& array, Constraints& constraints) {
  if (!has_any(map, array_rule_keys())) return;
  ArrayRule rule{.array = array, .where = map.where()};
  if (const auto allow = map.find("allow")) rule.allow = words_of(*allow, dimension_word);
  rule.factors = read_factors(optional(map, "factors"));
  if (const auto most = map.find("most_dimensions")) rule.most_dimensions = most->integer(0);
  rule.least_utilization = read_utilization(map);
  constraints.arrays.push_back(std::move(rule));
}

void read_memory_rule(const Yaml& map, const Memory& memory, Constraints& constraints) {
  if (!has_any(map, memory_rule_keys())) return;
  MemoryRule rule{.memory = memory.name, .where = map.where()};
  rule.keep = words_of(optional(map, "keep"), operand_word);
  const Yaml bypass = optional(map, "bypass");
  if (!is_flag(bypass)) {
    rule.bypass = words_of(bypass, operand_word);
  } else if (!bypass.flag()) {
    for (const Role role : kRoles) {
      if (memory.holds[role]) rule.keep.emplace_back(name_of(role));
    }
  } else if (!constraints.bypass) {
    bypass.fail(
        fmt::format("'{}' allows a bypass that 'bypass: false' forbids everywhere", memory.name),
        "put 'bypass: false' on each of the other memories instead");
  }
  for (const std::string& operand : rule.bypass) {
    if (std::ranges::count(rule.keep, operand) == 0) continue;
    bypass.fail(fmt::format("'{}' both keeps and bypasses '{}'", memory.name, operand),
                "choose one");
  }
  rule.factors = read_factors(optional(map, "factors"));
  rule.order = words_of(optional(map, "order"), dimension_word);
  rule.innermost = words_of(optional(map, "innermost"), dimension_word);
  rule.outermost = words_of(optional(map, "outermost"), dimension_word);
  rule.least_utilization = read_utilization(map);
  rule.other_parts = optional(map, "other_parts").texts();
  constraints.memories.push_back(std::move(rule));
}

Rules read_rules(const Yaml& map, const Architecture& chip) {
  Rules rules;
  Constraints& constraints = rules.constraints;
  constraints.where = map.where();
  if (const auto even = map.find("even")) constraints.even = even->flag();
  if (const auto divisors = map.find("divisors")) constraints.divisors = divisors->flag();
  read_bypass(optional(map, "bypass"), chip, constraints);
  read_level_rules(optional(map, "levels"), chip, constraints);
  if (const auto nest = map.find("nest"); nest && !nest->is_list()) {
    nest->fail("'nest' is no list", "start each 'for', 'unroll' and 'keep' with a dash");
  }
  for (const Yaml& item : optional(map, "nest").items()) {
    item.allow_keys({"for", "level", "unroll", "keep", "slide", "pin"});
    const bool loops = item.has("for") || item.has("unroll");
    (item.has("keep") && !loops ? read_keeps : read_loops)(item, chip, rules.nest);
  }
  return rules;
}

Constraints constraints_of(const std::vector<NestItem>& nest, const SourceLocation& where) {
  Constraints constraints{.where = where};
  const auto in_time = [](const NestItem& item) { return item.loop && item.array.empty(); };
  const auto loops = static_cast<int>(std::ranges::count_if(nest, in_time));
  for (const NestItem& item : nest) {
    if (in_time(item)) constraints.loops.push_back(*item.loop);
    if (!item.array.empty()) add_unrolling(item, constraints);
    if (!item.mark) continue;
    const Mark& mark = *item.mark;
    constraints.memories.push_back(
        {.memory = mark.memory, .keep = {mark.operand}, .where = item.where});
    if (item.pin || !constraints.loops.empty()) {
      const int below = loops - static_cast<int>(constraints.loops.size());
      constraints.marks.push_back({mark.memory, mark.operand, below, mark.slides});
    } else if (!mark.slides) {
      throw BadInput(item.where, "'slide: false' is on a mark whose place is open",
                     "write a loop above it or add 'pin: true', or assume 'keeps_overlap: false'");
    }
  }
  return constraints;
}

std::vector<BadInput> unknown_names(const Constraints& constraints,
                                    const std::vector<const Layer*>& layers,
                                    const std::string& subject) {
  static const Keys roles = [] {
    Keys words;
    for (const Role role : kRoles) words.emplace_back(name_of(role));
    return words;
  }();
  std::vector<BadInput> errors;
  // A name is one of `words`, or that of one of a layer's `parts`.
  const auto check = [&](const Keys& names, const Keys& words, auto Layer::*parts, const char* noun,
                         const SourceLocation& where) {
    for (const std::string& name : names) {
      const auto has_it = [&](const Layer* layer) { return index_named(layer->*parts, name) >= 0; };
      if (std::ranges::count(words, name) > 0 || std::ranges::any_of(layers, has_it)) continue;
      std::set<std::string> known(words.begin(), words.end());
      for (const Layer* layer : layers) {
        for (const auto& part : layer->*parts) known.insert(part.name);
      }
      errors.emplace_back(where, fmt::format("{} {} '{}'", subject, noun, name),
                          suggest(name, {known.begin(), known.end()}));
    }
  };
  const auto check_dimensions = [&](const Keys& names, const Keys& words,
                                    const SourceLocation& where) {
    check(names, words, &Layer::dimensions, "dimension", where);
  };
  const auto named_in = [](const std::vector<FactorRule>& factors) {
    Keys names;
    for (const FactorRule& factor : factors) {
      names.push_back(factor.dimension);
    }
    return names;
  };
  check_dimensions(named_in(constraints.loops), {}, constraints.where);  // A loop is over no class.
  const Keys& classes = dimension_words();
  for (const ArrayRule& rule : constraints.arrays) {
    check_dimensions(rule.allow.value_or(Keys{}) + named_in(rule.factors), classes, rule.where);
  }
  for (const MemoryRule& rule : constraints.memories) {
    check_dimensions(named_in(rule.factors) + rule.order + rule.innermost + rule.outermost, classes,
                     rule.where);
    check(rule.keep + rule.bypass, roles, &Layer::operands, "operand", rule.where);
  }
  return errors;
}

}  // namespace tilewright::native
