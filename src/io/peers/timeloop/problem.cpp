#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "io/native/keys.h"
#include "io/peers/timeloop/sections.h"

namespace tilewright::timeloop {
namespace {

constexpr int kMaxCoefficients = kMaxDimensions * kMaxOperands;

using Values = std::map<std::string, Count>;  // Of dimensions and coefficients.

std::vector<std::string> names_in(const Values& values) {
  std::vector<std::string> names;
  for (const auto& [name, value] : values) names.push_back(name);
  return names;
}

// A key in another letter case wins over the exact one, which a base file usually supplies.
void read_instance(const Yaml& instance, Values& values, Notices& notices) {
  const std::vector<std::string> known = names_in(values);
  for (const Yaml& entry : instance.entries()) {
    if (values.contains(entry.key())) values[entry.key()] = entry.count();
  }
  std::vector<std::string> idle;
  for (const Yaml& entry : instance.entries()) {
    if (values.contains(entry.key())) continue;
    const auto meant = std::ranges::find_if(
        known, [&](const std::string& name) { return same_word(name, entry.key()); });
    if (meant != known.end()) {
      values[*meant] = entry.count();
      notices.push_back(located(
          entry.where(), fmt::format("'{}' is taken as '{}'; Timeloop itself would ignore it",
                                     entry.key(), *meant)));
    } else if (entry.is_scalar() ? entry.text() != "1" : !entry.is_null()) {
      idle.push_back(entry.key());
    }
  }
  if (idle.empty()) return;
  notices.push_back(
      located(instance.where(),
              fmt::format("the layer is dense and unpadded, and its shape has no use for: {}",
                          fmt::join(idle, ", "))));
}

Index read_index(const Yaml& axis, const Layer& layer, const Values& values) {
  Index index;
  for (const Yaml& term : axis.items()) {
    const std::vector<Yaml> parts = term.items();
    if (parts.empty() || parts.size() > 2) {
      term.fail("a term of a projection is not [dimension] or [dimension, coefficient]",
                "write an axis as in [[R], [P, Wstride]]");
    }
    const std::optional<int> dimension = layer.find_dimension(parts[0].text());
    if (!dimension) {
      term.fail(fmt::format("the shape has no dimension '{}'", parts[0].text()),
                suggest(parts[0].text(), names_in(values)));
    }
    Count coefficient = 1;
    if (parts.size() == 2) {
      const auto named = values.find(parts[1].text());
      if (named == values.end() || layer.find_dimension(named->first)) {
        term.fail(fmt::format("the shape has no coefficient '{}'", parts[1].text()),
                  "list it under 'coefficients'; for a sum, write each term in its own brackets");
      }
      coefficient = named->second;
    }
    index.terms.push_back({*dimension, coefficient});
  }
  return index;
}

// Of two or more factors, the weight is the one named so, or else the first not named an input.
void assign_roles(Layer& layer) {
  if (layer.operands.size() < 3) {
    const bool reduces =
        std::ranges::any_of(layer.operands.back().indices, [&](const Index& index) {
          return std::ranges::any_of(index.terms, [&](const Term& term) {
            return layer.output().index_with(term.dimension) == nullptr;
          });
        });
    layer.kind = reduces ? LayerKind::pooling : LayerKind::elementwise;
    return;
  }
  const auto named = [](std::optional<Role> role) {
    return [role](const Operand& operand) { return native::role_named(operand.name) == role; };
  };
  const auto factors = layer.operands.begin() + 1;
  auto weight = std::find_if(factors, layer.operands.end(), named(Role::weight));
  if (weight == layer.operands.end()) weight = std::find_if(factors, weight, named(std::nullopt));
  (weight == layer.operands.end() ? factors : weight)->role = Role::weight;
}

void read_data_spaces(const Yaml& spaces, const Values& values, Layer& layer) {
  int outputs = 0;
  for (const Yaml& space : spaces.at_most(kMaxOperands, "data spaces").items()) {
    space.allow_keys({"name", "projection", "read_write"});
    Operand operand{.name = space.at("name").text()};
    for (const Yaml& axis : space.at("projection").at_most(kMaxDimensions, "axes").items()) {
      operand.indices.push_back(read_index(axis, layer, values));
    }
    const bool written = space.has("read_write") && space.at("read_write").flag();
    if (written) operand.role = Role::output;
    outputs += written ? 1 : 0;
    layer.operands.insert(written ? layer.operands.begin() : layer.operands.end(), operand);
  }
  if (outputs != 1) {
    spaces.fail(fmt::format("{} data spaces have 'read_write: true'", outputs),
                "mark exactly one, the output");
  }
  assign_roles(layer);
}

}  // namespace

Layer read_problem(const Yaml& problem, Notices& notices) {
  problem.allow_keys({"version", "shape", "instance"});
  const Yaml shape = problem.at("shape");
  if (!shape.is_map()) {
    shape.fail("'shape' does not describe the problem",
               "give its 'dimensions' and 'data_spaces' in place, as v0.4 files do");
  }
  shape.allow_keys({"name", "dimensions", "coefficients", "data_spaces"});
  Layer layer{.name = std::filesystem::path{problem.where().file}.stem(),
              .op = shape.has("name") ? shape.at("name").text() : "Einsum",
              .where = problem.where()};
  Values values;
  const Yaml coefficients = shape.find("coefficients").value_or(Yaml{});
  for (const Yaml& coefficient : coefficients.at_most(kMaxCoefficients, "coefficients").items()) {
    coefficient.allow_keys({"name", "default"});
    values[coefficient.at("name").text()] =
        coefficient.has("default") ? coefficient.at("default").count() : 1;
  }
  const std::vector<std::string> dimensions =
      shape.at("dimensions").at_most(kMaxDimensions, "dimensions").texts();
  for (const std::string& name : dimensions) values[name] = 0;
  const Yaml instance = problem.at("instance");
  read_instance(instance, values, notices);
  for (const std::string& name : dimensions) {
    if (values[name] == 0) {
      instance.fail(fmt::format("the instance gives no size for '{}'", name), "add one");
    }
    layer.dimensions.push_back({name, values[name]});
  }
  read_data_spaces(shape.at("data_spaces"), values, layer);
  validate(layer);
  return layer;
}

}  // namespace tilewright::timeloop
