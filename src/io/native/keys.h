#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/chip/effects.h"
#include "core/workload/layer.h"
#include "io/text/yaml.h"

// What the readers and writers of native files share.
namespace tilewright::native {

inline constexpr int kVersion = 1;

using Keys = std::vector<std::string>;

Keys operator+(Keys a, const Keys& b);

template <class Named>
Keys names_of(const std::vector<Named>& items) {
  Keys names(items.size());
  std::ranges::transform(items, names.begin(), &Named::name);
  return names;
}

// The keys at the top of each kind of file.
Keys workload_keys();
Keys chip_keys();
Keys mapping_keys();

// Refuses a later version, a key given twice, and keys other than these.
const Yaml& open_root(const YamlFile& file, const Keys& keys);

// The value of `name`, or else the file's name without its folder and ending.
std::string name_or_stem(const Yaml& root);

// The value of a key, or null.
Yaml optional(const Yaml& map, std::string_view key);

// From 0 to 1, or a percentage.
double read_share(const Yaml& value);

bool is_activations(const std::string& word);

// "weight", "Weights" and so on; empty for another word.
std::optional<Role> role_named(const std::string& word);
Role require_role(const std::string& word, const Yaml& place);

// The same, or the input and the output for "activations".
std::vector<Role> roles_named(const std::string& word, const SourceLocation& where);

// A role's or an operand's own entry comes after that of "activations", and so prevails.
std::vector<Yaml> activations_first(const std::vector<Yaml>& entries);

// Each role that the entries of a map name, with its value, in that order.
std::vector<std::pair<Role, Yaml>> by_role(const std::vector<Yaml>& entries);

// Sets the density of the roles that `word` names. A role's own prevails here too.
void set_density(PerRole<std::optional<Density>>& densities, const std::string& word,
                 const std::string& share);

// Throws unless `name` is among `known`: "the chip has no memory 'x'".
void require_known(const std::string& name, const Keys& known, const std::string& lack,
                   const SourceLocation& where);

inline const Keys kStorageWords{"activation", "constant", "variable"};
inline const Keys kOverwriteWords{"by_layers", "in_place", "never"};
inline const Keys kTreatmentWords{"modelled", "view", "folded", "not_modelled"};

}  // namespace tilewright::native
