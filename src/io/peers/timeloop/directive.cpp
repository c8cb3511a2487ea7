#include "io/peers/timeloop/directive.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <regex>

#include "io/native/keys.h"

namespace tilewright::timeloop {
namespace {

using Keys = std::vector<std::string>;
using Type = Directive::Type;

constexpr std::size_t kMaxFactorText = 2048;

// Valid in Timeloop, and not modelled here.
const Keys kUnsupported{"no_reuse",
                        "no_temporal_reuse",
                        "no_link_transfer",
                        "no_multicast_no_reduction",
                        "rmw_first_update",
                        "no_coalesce",
                        "remainders",
                        "default_max_factor",
                        "default_min_factor",
                        "maximize_dims",
                        "maximize_dims_capacity",
                        "no_iteration_over_dataspaces",
                        "must_iterate_over_dataspaces"};

FactorRule rule_of(const std::smatch& match, const Yaml& value) {
  const std::string digits = match.str(3);
  Count factor = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), factor).ec != std::errc{}) {
    value.fail(fmt::format("the factor {} is too large", digits), "use a smaller one");
  }
  if (factor == 0) factor = kUnlimited;
  return {match.str(1), match.str(2) == "<=" ? 1 : factor,
          match.str(2) == ">=" ? kUnlimited : factor};
}

// 'P>=2 P<=8' is one rule.
void add_rule(const FactorRule& rule, const Yaml& value, std::vector<FactorRule>& rules) {
  const auto same = std::ranges::find(rules, rule.dimension, &FactorRule::dimension);
  if (same == rules.end()) return rules.push_back(rule);
  same->least = std::max(same->least, rule.least);
  same->most = std::min(same->most, rule.most);
  if (same->least <= same->most) return;
  value.fail(fmt::format("the factors name '{}' twice, and disagree", rule.dimension),
             "remove one");
}

void read_factors(const Yaml& value, std::vector<FactorRule>& rules) {
  static const std::regex factor{R"([\s,]*([A-Za-z_]+)\s*(<=|>=|=*)\s*([0-9]+))"};
  for (const std::string& text : value.texts()) {
    if (text.size() > kMaxFactorText) value.fail("the factors are too long", "list them apart");
    auto from = text.begin();
    std::smatch match;
    while (std::regex_search(from, text.end(), match, factor,
                             std::regex_constants::match_continuous)) {
      add_rule(rule_of(match, value), value, rules);
      from = match[0].second;
    }
    const std::string rest{from, text.end()};
    if (rest.find_first_not_of(" ,\t\n") == std::string::npos) continue;
    value.fail(fmt::format("'{}' in the factors '{}' is not understood", rest, text),
               "write them as in 'R=3 P=16'; a residual factor ('P=4,3') is not supported, but a "
               "native mapping may have a short last tile");
  }
}

// A string has a letter for each dimension.
Keys read_permutation(const Yaml& value) {
  if (!value.is_scalar()) return value.texts();
  Keys names;
  for (const char letter : value.text()) {
    if (letter != ' ' && letter != ',') names.emplace_back(1, letter);
  }
  return names;
}

Type type_named(const std::string& word, const Yaml& at) {
  if (same_word(word, "temporal")) return Type::temporal;
  if (same_word(word, "spatial")) return Type::spatial;
  for (const char* synonym : {"dataspace", "datatype", "bypass", "bypassing"}) {
    if (same_word(word, synonym)) return Type::dataspace;
  }
  at.fail(fmt::format("the type '{}' is not supported", word),
          "the types are temporal, spatial and dataspace");
}

void read_loops(const Yaml& map, Directive& directive) {
  for (const char* key : {"factors", "factors_only"}) {
    if (const auto factors = map.find(key)) read_factors(*factors, directive.factors);
  }
  directive.only_these_factors = map.has("factors_only");
  if (const auto order = map.find("permutation")) directive.permutation = read_permutation(*order);
  if (const auto split = map.find("split")) directive.split = split->integer(0);
  for (const std::string& name : directive.permutation) {
    if (std::ranges::count(directive.permutation, name) == 1) continue;
    map.fail(fmt::format("the permutation names '{}' twice", name), "remove one");
  }
}

void read_data_spaces(const Yaml& map, Directive& directive) {
  for (const bool keeps : {true, false}) {
    const std::string key = keeps ? "keep" : "bypass";
    for (const std::string& list : {key, key + "_only"}) {
      for (const std::string& name : map.find(list).value_or(Yaml{}).texts()) {
        if (name == "*") {
          directive.keeps_others = keeps;
        } else {
          (keeps ? directive.keep : directive.bypass).push_back(name);
        }
      }
    }
    if (map.has(key + "_only") && directive.keeps_others != keeps) directive.keeps_others = !keeps;
  }
  for (const std::string& name : directive.keep) {
    if (std::ranges::count(directive.bypass, name) == 0) continue;
    map.fail(fmt::format("'{}' is both kept and bypassed", name), "choose one");
  }
}

Directive read_directive(const Yaml& map, const std::string& target, Type type) {
  Keys keys = type == Type::dataspace ? Keys{"keep", "bypass", "keep_only", "bypass_only"}
                                      : Keys{"factors", "factors_only", "permutation"};
  if (type == Type::spatial) keys.emplace_back("split");
  keys.insert(keys.end(), {"target", "type"});
  keys.insert(keys.end(), kUnsupported.begin(), kUnsupported.end());
  map.allow_keys(keys);
  for (const std::string& key : kUnsupported) {
    if (const auto entry = map.find(key)) refuse_unless_idle(*entry);
  }
  Directive directive{.target = target, .type = type, .where = map.where()};
  (type == Type::dataspace ? read_data_spaces : read_loops)(map, directive);
  return directive;
}

bool is_idle(const Yaml& value) {
  if (value.is_scalar()) return value.text() == "0" || same_word(value.text(), "false");
  return std::ranges::all_of(
      value.is_map() ? value.entries() : value.items(),
      [](const Yaml& part) { return part.key() == "version" || is_idle(part); });
}

}  // namespace

std::optional<bool> Directive::keeps(const Layer& layer, const Operand& operand) const {
  const Keys own = native::names_of(layer.operands);
  const auto means = [&](const std::string& name) {
    return std::ranges::count(own, name) > 0 ? name == operand.name
                                             : native::role_named(name) == operand.role;
  };
  if (std::ranges::any_of(keep, means)) return true;
  if (std::ranges::any_of(bypass, means)) return false;
  return std::ranges::any_of(open, means) ? std::nullopt : keeps_others;
}

void Directive::check_data_spaces(const Layer& layer) const {
  const Keys own = native::names_of(layer.operands);
  for (const Keys* names : {&keep, &bypass}) {
    for (const std::string& name : *names) {
      if (std::ranges::count(own, name) > 0 || native::role_named(name)) continue;
      throw BadInput(where, fmt::format("the problem has no data space '{}'", name),
                     suggest(name, own));
    }
  }
}

bool Directive::is_trivial() const {
  return keep.empty() && !keeps_others.value_or(false) &&
         std::ranges::all_of(factors, [](const FactorRule& rule) { return rule.most == 1; });
}

std::vector<Directive> read_directives(const Yaml& list) {
  std::vector<Directive> directives;
  for (const Yaml& item : list.items()) {
    const Type type = type_named(item.at("type").text(), item.at("type"));
    directives.push_back(read_directive(item, item.at("target").text(), type));
  }
  return directives;
}

std::vector<Directive> read_node_directives(const Yaml& constraints, const std::string& node) {
  std::vector<Directive> directives;
  for (const Yaml& entry : constraints.entries()) {
    directives.push_back(read_directive(entry, node, type_named(entry.key(), entry)));
    directives.back().on_node = true;
  }
  return directives;
}

void refuse_unless_idle(const Yaml& entry) {
  if (is_idle(entry)) return;
  entry.fail(fmt::format("'{}' would change the result, and is not supported", entry.key()),
             "remove it to cost the design without it");
}

std::vector<Mesh> Targets::meshes() const {
  std::vector<Mesh> all;
  for (int a = 0; a < std::ssize(arrays); ++a) {
    std::string name = arrays[a].name;
    const bool is_y = name.ends_with("_Y");
    if (is_y || name.ends_with("_X")) name.resize(name.size() - 2);
    if (all.empty() || all.back().name != name) all.push_back({name});
    (is_y ? all.back().y : all.back().x) = a;
  }
  return all;
}

std::optional<Mesh> Targets::find_mesh(const std::string& target) const {
  const std::vector<Mesh> all = meshes();
  for (const Mesh& mesh : all) {
    if (target == mesh.name || target == "inter_" + mesh.name + "_spatial") return mesh;
  }
  const std::optional<int> memory = find_memory(target);
  if (!memory) return std::nullopt;
  const int below = arrays_above[*memory];
  if (*memory + 1 < std::ssize(memories) && arrays_above[*memory + 1] == below) return std::nullopt;
  for (const Mesh& mesh : all) {
    if (mesh.x == below || mesh.y == below) return mesh;
  }
  return std::nullopt;
}

std::optional<int> Targets::find_memory(const std::string& target) const {
  const auto found = std::ranges::find(memories, target);
  if (found == memories.end()) return std::nullopt;
  return static_cast<int>(found - memories.begin());
}

void Targets::refuse(const Directive& directive) const {
  const bool spatial = directive.type == Type::spatial;
  Keys known = spatial ? Keys{} : memories;
  for (const Mesh& mesh : meshes()) {
    if (spatial) known.push_back(mesh.name);
  }
  throw BadInput(directive.where,
                 fmt::format("the chip has no {} '{}'",
                             spatial ? "container with a mesh" : "memory", directive.target),
                 suggest(directive.target, known));
}

Targets targets_of(const Architecture& chip) {
  Targets targets;
  for (const Level& level : chip.levels) {
    if (const auto* array = std::get_if<Array>(&level)) targets.arrays.push_back(*array);
    if (const auto* memory = std::get_if<Memory>(&level)) {
      targets.memories.push_back(memory->name);
      targets.arrays_above.push_back(static_cast<int>(targets.arrays.size()));
    }
  }
  return targets;
}

}  // namespace tilewright::timeloop
