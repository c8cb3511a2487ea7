#include <fmt/format.h>

#include <algorithm>

#include "io/dimension_aliases.h"
#include "io/peers/timeloop/sections.h"

namespace tilewright::timeloop {
namespace {

using Names = std::vector<std::string>;

const DimensionAliases kConvolution{
    {"N", {"b"}},           {"G", {"g"}}, {"M", {"k"}}, {"C", {"c"}},
    {"P", {"x", "t", "m"}}, {"Q", {"y"}}, {"R", {"s"}}, {"S", {"r"}}};

// Stands for the layers of a workload in another format.
Layer usual_layer() {
  Layer layer{.operands = {{"Outputs", Role::output}, {"Weights", Role::weight}, {"Inputs"}}};
  for (const auto& [name, aliases] : kConvolution) layer.dimensions.push_back({name});
  return layer;
}

// A role where that is unambiguous, so that the rule holds for other layers too.
std::string word_for(const Layer& layer, const Operand& operand) {
  const bool alone = std::ranges::count(layer.operands, operand.role, &Operand::role) == 1;
  return alone ? std::string{name_of(operand.role)} : operand.name;
}

class Translator {
 public:
  Translator(const Layer& layer, const Architecture& chip, Notices& notices)
      : layer_(layer), targets_(targets_of(chip)), notices_(notices) {}

  void add(Directive directive) {
    if (directive.only_these_factors) add_unit_factors(directive);
    const std::optional<Mesh> mesh = targets_.find_mesh(directive.target);
    const std::optional<int> memory = targets_.find_memory(directive.target);
    if (directive.type == Directive::Type::spatial && mesh) {
      add_spatial(directive, *mesh);
    } else if (directive.type != Directive::Type::spatial && memory) {
      add_memory(directive, *memory);
    } else if (!directive.is_trivial() || (!mesh && !memory && !directive.on_node)) {
      targets_.refuse(directive);
    }
  }

  Constraints constraints{.even = true, .divisors = true};

 private:
  void add_unit_factors(Directive& directive) const {
    for (const Dimension& dimension : layer_.dimensions) {
      if (std::ranges::count(directive.factors, dimension.name, &FactorRule::dimension) > 0)
        continue;
      directive.factors.push_back({dimension.name, 1, 1});
    }
  }

  void add_memory(const Directive& directive, int memory) {
    MemoryRule rule{
        .memory = directive.target, .factors = directive.factors, .where = directive.where};
    // Timeloop's mapper ignores the order at the innermost memory, where it costs nothing.
    if (memory + 1 < std::ssize(targets_.memories)) {
      rule.innermost.assign(directive.permutation.rbegin(), directive.permutation.rend());
    }
    directive.check_data_spaces(layer_);
    for (const Operand& operand : layer_.operands) {
      if (const std::optional<bool> keeps = directive.keeps(layer_, operand)) {
        (*keeps ? rule.keep : rule.bypass).push_back(word_for(layer_, operand));
      }
    }
    constraints.memories.push_back(std::move(rule));
  }

  // The axis on which the directive puts a dimension; empty if it leaves that open.
  std::optional<bool> lies_on_x(const Directive& directive, const std::string& dimension) const {
    if (!directive.split) return std::nullopt;
    const Names& order = directive.permutation;
    const auto place = std::ranges::find(order, dimension) - order.begin();
    if (place < std::ssize(order) || *directive.split <= place) return place < *directive.split;
    if (*directive.split >= std::ssize(layer_.dimensions)) return true;
    return std::nullopt;
  }

  // A dimension lies on one axis, so a bound on it needs an axis: the one with the most room.
  bool choose_x(const Directive& directive, const FactorRule& factor, std::array<Count, 2>& room) {
    const bool on_x = room[0] >= room[1];
    room[on_x ? 0 : 1] /= std::max<Count>(2, factor.least);
    notices_.push_back(located(directive.where,
                               fmt::format("'{}' is put on {} of '{}'; a 'split' chooses otherwise",
                                           factor.dimension, on_x ? "X" : "Y", directive.target)));
    return on_x;
  }

  void add_spatial(const Directive& directive, const Mesh& mesh) {
    const std::array axes{mesh.x, mesh.y};
    std::array<std::vector<FactorRule>, 2> factors;
    std::array<Count, 2> room{};
    for (int i = 0; i < 2; ++i) room[i] = axes[i] < 0 ? 0 : targets_.arrays[axes[i]].size;
    for (const FactorRule& factor : directive.factors) {
      std::optional<bool> on_x = lies_on_x(directive, factor.dimension);
      if (mesh.x < 0 || mesh.y < 0) on_x = mesh.y < 0;
      if (!on_x && factor.most > 1) on_x = choose_x(directive, factor, room);
      factors[0].push_back(on_x == true ? factor : FactorRule{factor.dimension, 1, 1});
      factors[1].push_back(on_x == false ? factor : FactorRule{factor.dimension, 1, 1});
    }
    for (const Dimension& dimension : layer_.dimensions) {
      const std::optional<bool> on_x = lies_on_x(directive, dimension.name);
      if (!on_x) continue;
      std::vector<FactorRule>& other = factors[*on_x ? 1 : 0];
      if (std::ranges::count(other, dimension.name, &FactorRule::dimension) > 0) continue;
      other.push_back({dimension.name, 1, 1});
    }
    for (int i = 0; i < 2; ++i) {
      if (axes[i] < 0) continue;
      constraints.arrays.push_back({.array = targets_.arrays[axes[i]].name,
                                    .factors = factors[i],
                                    .where = directive.where});
    }
  }

  const Layer& layer_;
  Targets targets_;
  Notices& notices_;
};

void note_unknown_dimensions(const std::vector<Directive>& directives, const Layer& layer,
                             Notices& notices) {
  Names unknown;
  SourceLocation where;
  for (const Directive& directive : directives) {
    Names names = directive.permutation;
    for (const FactorRule& factor : directive.factors) names.push_back(factor.dimension);
    for (const std::string& name : names) {
      if (layer.find_dimension(name) || std::ranges::count(unknown, name) > 0) continue;
      if (unknown.empty()) where = directive.where;
      unknown.push_back(name);
    }
  }
  if (unknown.empty()) return;
  notices.push_back(located(where, fmt::format("constraints name dimensions that the problem "
                                               "lacks, which are passed over: {}",
                                               fmt::join(unknown, ", "))));
}

}  // namespace

void restrict_holdings(const std::vector<Directive>& directives, const Layer* layer,
                       Architecture& chip) {
  const Layer spaces = layer != nullptr ? *layer : usual_layer();
  for (Level& level : chip.levels) {
    auto* memory = std::get_if<Memory>(&level);
    if (memory == nullptr) continue;
    for (const Operand& operand : spaces.operands) memory->holds[operand.role] = false;
    for (const Operand& operand : spaces.operands) {
      memory->holds[operand.role] |= std::ranges::none_of(directives, [&](const Directive& rule) {
        return rule.target == memory->name && rule.keeps(spaces, operand) == false;
      });
    }
  }
}

Constraints to_constraints(const std::vector<Directive>& directives, const Layer* layer,
                           const Architecture& chip, Notices& notices) {
  const Layer names = layer != nullptr ? *layer : usual_layer();
  Translator translator(names, chip, notices);
  for (const Directive& directive : directives) translator.add(directive);
  if (layer != nullptr) {
    note_unknown_dimensions(directives, names, notices);
  } else {
    add_aliases(kConvolution, translator.constraints, notices);
  }
  return translator.constraints;
}

}  // namespace tilewright::timeloop
