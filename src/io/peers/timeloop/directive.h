#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/chip/architecture.h"
#include "io/text/yaml.h"

namespace tilewright::timeloop {

// One entry of a mapping or of constraints, which share their form.
struct Directive {
  enum class Type : std::uint8_t { temporal, spatial, dataspace };

  std::string target;
  bool on_node = false;  // It stands in the architecture, so its target exists.
  Type type = Type::temporal;
  std::vector<FactorRule> factors;       // `=0`, the whole dimension, has a least of kUnlimited.
  bool only_these_factors = false;       // All others are 1.
  std::vector<std::string> permutation;  // Innermost first.
  std::optional<int> split;              // So many of the permutation lie on X, and the rest on Y.
  std::vector<std::string> keep;
  std::vector<std::string> bypass;
  std::vector<std::string> open;     // Data spaces on which it has no say.
  std::optional<bool> keeps_others;  // What becomes of the data spaces that no list names.
  SourceLocation where;

  // Whether it keeps or bypasses an operand; empty if it does not say. A data space stands for the
  // operand of its name, or else for the role that its name suggests.
  std::optional<bool> keeps(const Layer& layer, const Operand& operand) const;

  // Throws BadInput for a data space that stands for nothing.
  void check_data_spaces(const Layer& layer) const;

  // Whether all that it says is that factors are 1, or that nothing is kept.
  bool is_trivial() const;
};

// The items of a list, each with its `target` and `type`.
std::vector<Directive> read_directives(const Yaml& list);

// The `constraints` of an architecture's node, by type.
std::vector<Directive> read_node_directives(const Yaml& constraints, const std::string& node);

// Throws BadInput, naming the key, unless its value changes nothing: null, false, 0 or empty.
void refuse_unless_idle(const Yaml& entry);

// A container's axes, in Problem::arrays; -1 for one that it lacks. They are named for it, with
// "_X" and "_Y" added. Any other array is a container of its own, with X alone.
struct Mesh {
  std::string name;
  int x = -1;
  int y = -1;
};

// The levels that directives can name.
struct Targets {
  std::vector<std::string> memories;
  std::vector<int> arrays_above;  // Per memory.
  std::vector<Array> arrays;

  std::vector<Mesh> meshes() const;

  // A container by its own name, by that in the mapper's output, or by the memory above it.
  std::optional<Mesh> find_mesh(const std::string& target) const;
  std::optional<int> find_memory(const std::string& target) const;

  [[noreturn]] void refuse(const Directive& directive) const;
};

Targets targets_of(const Architecture& chip);

}  // namespace tilewright::timeloop
