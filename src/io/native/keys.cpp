#include "io/native/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/base/units.h"
#include "core/chip/field_table.h"

namespace tilewright::native {

Keys operator+(Keys a, const Keys& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Keys workload_keys() {
  return {"version", "name",    "description", "dims",      "tensors",
          "inputs",  "outputs", "layers",      "subgraphs", "requantise"};
}

Keys chip_keys() { return keys_of(fields_of<Architecture>()); }

Keys mapping_keys() {
  return {"version", "mappings", "layer", "op", "nest", "even", "divisors", "bypass", "levels"};
}

const Yaml& open_root(const YamlFile& file, const Keys& keys) {
  if (const auto version = file.root.find("version"); version && version->count() > kVersion) {
    version->fail(fmt::format("the file has version {}, and this Tilewright reads up to {}",
                              version->count(), kVersion),
                  "use a later Tilewright");
  }
  file.refuse_duplicates();
  file.root.allow_keys(keys);
  return file.root;
}

std::string name_or_stem(const Yaml& root) {
  if (const auto name = root.find("name")) return name->text();
  return std::filesystem::path{root.where().file}.stem().string();
}

Yaml optional(const Yaml& map, std::string_view key) { return map.find(key).value_or(Yaml{}); }

double read_share(const Yaml& value) {
  const std::string& text = value.text();
  const double share = text.ends_with('%')
                           ? parse_number(text.substr(0, text.size() - 1)).value_or(-1) / 100
                           : value.number();
  if (share >= 0 && share <= 1) return share;
  value.fail(fmt::format("'{}' is {}", value.key(), text), "give 0 to 1, or a percentage");
}

bool is_activations(const std::string& word) {
  return same_word(word, "activation") || same_word(word, "activations");
}

std::optional<Role> role_named(const std::string& word) {
  for (const Role role : kRoles) {
    const std::string name{name_of(role)};
    if (same_word(word, name) || same_word(word, name + "s")) return role;
  }
  return std::nullopt;
}

Role require_role(const std::string& word, const Yaml& place) {
  if (const auto role = role_named(word)) return *role;
  place.fail(fmt::format("'{}' is no role", word), suggest(word, {"weight", "input", "output"}));
}

std::vector<Role> roles_named(const std::string& word, const SourceLocation& where) {
  if (is_activations(word)) return {Role::input, Role::output};
  if (const auto role = role_named(word)) return {*role};
  throw BadInput(where, fmt::format("'{}' is no role", word),
                 suggest(word, {"weight", "input", "output", "activations"}));
}

std::vector<Yaml> activations_first(const std::vector<Yaml>& entries) {
  std::vector<Yaml> sorted;
  for (const Yaml& entry : entries) {
    sorted.insert(is_activations(entry.key()) ? sorted.begin() : sorted.end(), entry);
  }
  return sorted;
}

std::vector<std::pair<Role, Yaml>> by_role(const std::vector<Yaml>& entries) {
  std::vector<std::pair<Role, Yaml>> values;
  for (const Yaml& entry : activations_first(entries)) {
    for (const Role role : roles_named(entry.key(), entry.where()))
      values.emplace_back(role, entry);
  }
  return values;
}

void set_density(PerRole<std::optional<Density>>& densities, const std::string& word,
                 const std::string& share) {
  const Density density = parse_density(share, {});
  for (const Role role : roles_named(word, {})) {
    if (!is_activations(word) || !densities[role]) densities[role] = density;
  }
}

void require_known(const std::string& name, const Keys& known, const std::string& lack,
                   const SourceLocation& where) {
  if (std::ranges::count(known, name) > 0) return;
  throw BadInput(where, fmt::format("{} '{}'", lack, name), suggest(name, known));
}

}  // namespace tilewright::native
