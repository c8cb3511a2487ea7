#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/mapping/even_mapping.h"
#include "io/native/keys.h"
#include "io/peers/timeloop/sections.h"

namespace tilewright::timeloop {
namespace {

struct PlacedLoop {
  NestLoop loop;
  int place = 0;  // In the permutation, completed with the dimensions that it leaves out.
};

// Outermost first.
std::vector<PlacedLoop> loops_of(const Directive& directive, const Layer& layer) {
  std::vector<std::string> order = directive.permutation;
  for (const Dimension& dimension : layer.dimensions) {
    if (std::ranges::count(order, dimension.name) == 0) order.push_back(dimension.name);
  }
  std::vector<PlacedLoop> loops;
  for (const FactorRule& factor : directive.factors) {
    const std::string& name = factor.dimension;
    if (factor.least != factor.most) {
      throw BadInput(directive.where, fmt::format("'{}' does not have one exact factor", name),
                     "bounds belong under 'mapspace_constraints'");
    }
    if (factor.most == 1) continue;
    const std::optional<int> d = layer.find_dimension(name);
    if (!d) {
      throw BadInput(directive.where,
                     fmt::format("layer '{}' has no dimension '{}'", layer.name, name),
                     suggest(name, native::names_of(layer.dimensions)));
    }
    loops.push_back({{*d, factor.most == kUnlimited ? layer.dimensions[*d].size : factor.most},
                     static_cast<int>(std::ranges::find(order, name) - order.begin())});
  }
  std::ranges::sort(loops, std::greater{}, &PlacedLoop::place);
  return loops;
}

void add_spatial(const Directive& directive, const Mesh& mesh, const Layer& layer,
                 EvenMapping& mapping) {
  for (const auto& [loop, place] : loops_of(directive, layer)) {
    const bool on_y = mesh.x < 0 || (mesh.y >= 0 && directive.split && place >= *directive.split);
    mapping.arrays[on_y ? mesh.y : mesh.x].push_back(loop);
  }
}

void add_kept(const Directive& directive, const Problem& problem, int memory,
              EvenMapping& mapping) {
  directive.check_data_spaces(problem.layer);
  for (int o = 0; o < std::ssize(problem.layer.operands); ++o) {
    const Operand& operand = problem.layer.operands[o];
    const std::optional<bool> keeps = directive.keeps(problem.layer, operand);
    if (!keeps) continue;
    if (*keeps ? !problem.memories[memory].holds[operand.role] : problem.holders(o)[0] == memory) {
      throw BadInput(directive.where,
                     fmt::format("'{}' cannot {} '{}'", directive.target,
                                 *keeps ? "keep" : "bypass", operand.name),
                     *keeps ? "the architecture has it bypass this memory"
                            : "the outermost memory that can hold it must");
    }
    mapping.memories[memory].keeps[o] = *keeps;
  }
}

void require_exact(const Nest& nest, const Layer& layer) {
  for (int d = 0; d < std::ssize(layer.dimensions); ++d) {
    Count product = 1;
    for (const NestLoop& loop : nest.loops) {
      if (loop.dimension == d) product = times(product, loop.factor);
    }
    if (product == layer.dimensions[d].size) continue;
    throw BadInput(nest.where,
                   fmt::format("the factors of '{}' multiply to {}, but its size is {}",
                               layer.dimensions[d].name, product, layer.dimensions[d].size),
                   "in Timeloop's format they must be equal");
  }
}

}  // namespace

Targets targets_of(const Problem& problem) {
  return {native::names_of(problem.memories), problem.arrays_above, problem.arrays};
}

Nest to_nest(const std::vector<Directive>& directives, const Problem& problem,
             const SourceLocation& where) {
  using Type = Directive::Type;
  const Targets targets = targets_of(problem);
  EvenMapping mapping = blank_even_mapping(problem);
  mapping.where = where;
  std::set<std::pair<Type, std::string>> seen;
  for (const Directive& directive : directives) {
    const std::optional<Mesh> mesh = targets.find_mesh(directive.target);
    const std::optional<int> memory = targets.find_memory(directive.target);
    const bool spatial = directive.type == Type::spatial;
    if (spatial ? !mesh : !memory) {
      // The mapper's output lists each container as a memory too, with nothing in it.
      if (directive.is_trivial() && (spatial || mesh)) continue;
      targets.refuse(directive);
    }
    if (directive.type == Type::dataspace) {
      add_kept(directive, problem, memory.value(), mapping);
    } else if (!seen.emplace(directive.type, spatial ? mesh.value().name : directive.target)
                    .second) {
      throw BadInput(directive.where,
                     fmt::format("the loops of '{}' are given twice", directive.target),
                     "remove one entry");
    } else if (spatial) {
      add_spatial(directive, mesh.value(), problem.layer, mapping);
    } else {
      for (const PlacedLoop& placed : loops_of(directive, problem.layer)) {
        mapping.memories[memory.value()].loops.push_back(placed.loop);
      }
    }
  }
  Nest nest = raise_marks(problem, mapping);
  require_exact(nest, problem.layer);
  return nest;
}

}  // namespace tilewright::timeloop
