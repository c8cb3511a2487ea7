#include "parity/factorflow_problem.h"

#include <algorithm>

#include "core/workload/einsum.h"
#include "io/text/file.h"

namespace tilewright::parity {
namespace {

using Names = std::vector<std::string>;

Layer layer_of(const Json& json) {
  Layer layer = parse_einsum(json.at("einsum").get<std::string>());
  layer.name = "layer";
  layer.partial_bits = kFactorFlowBits;
  for (Dimension& dimension : layer.dimensions)
    dimension.size = json.at("sizes").at(dimension.name);
  validate(layer);
  return layer;
}

std::vector<FactorRule> factor_rules(const Json& level) {
  std::vector<FactorRule> rules;
  for (const auto& item : level.at("factor_constraints").items()) {
    const Json& bound = item.value();
    rules.push_back({item.key(), bound.value("eq", bound.value("min", Count{1})),
                     bound.value("eq", bound.value("max", kUnlimited))});
  }
  return rules;
}

// A list with "_" has a slot for every dimension. Since loops of 1 can stand anywhere, a name
// between two open slots is bound only by the other names.
void add_order(const Names& slots, MemoryRule& rule) {
  std::ranges::copy_if(slots, std::back_inserter(rule.order),
                       [](const std::string& name) { return name != "_"; });
  if (rule.order.size() == slots.size()) return;
  rule.outermost.assign(slots.begin(), std::ranges::find(slots, "_"));
  rule.innermost.assign(std::find(slots.rbegin(), slots.rend(), "_").base(), slots.end());
}

Port port_of(const char* name, double elements, Direction first, Direction second) {
  Port port{.name = name, .bandwidth = elements * kFactorFlowBits};
  for (const Role role : kRoles) port.carries[role][first] = port.carries[role][second] = true;
  return port;
}

void add_memory(const Json& level, const Json& settings, Architecture& chip) {
  const StridedTile tiles = settings.at("box_tiles") ? StridedTile::box : StridedTile::exact;
  const double read = level.at("read_pj");
  const double write = level.at("write_pj");
  Memory memory{
      .name = level.at("name"),
      .size = level.at("size").is_null() ? kUnlimited : level.at("size").get<Count>(),
      .size_in_elements = true,
      .buffering = level.at("multiple_buffering"),
      .width = kFactorFlowBits,
      .pj = {{write, read, write, read}},
      .ports = {port_of("read", level.at("read_bandwidth"), Direction::read, Direction::drain),
                port_of("write", level.at("write_bandwidth"), Direction::fill, Direction::update)},
      .leakage_pj = level.at("leakage_pj"),
      .assume = {.strided_traffic = tiles,
                 .strided_space = tiles,
                 .multicast = Multicast::identical,
                 .free_drains = settings.at("free_drains"),
                 .overlap_after_reuse = level.at("multiple_reuses")}};
  for (const Role role : kRoles) {
    memory.holds[role] = std::ranges::count(level.at("holds").get<Names>(), name_of(role)) > 0;
  }
  MemoryRule rule{.memory = memory.name, .factors = factor_rules(level)};
  add_order(level.at("order_constraint"), rule);
  chip.constraints.memories.push_back(std::move(rule));
  chip.levels.emplace_back(std::move(memory));
}

// A compute level's own mesh has none of a fan-out's properties.
void add_array(const Json& level, Architecture& chip) {
  const Array array{.name = level.at("name"),
                    .size = level.at("mesh"),
                    .multicast = level.value("multicast", false),
                    .reduction = level.value("reduction", false),
                    .power_gating = level.value("power_gating", false),
                    .pipelined = level.value("pe_to_pe", false)};
  ArrayRule rule{.array = array.name, .allow = level.at("dims").get<Names>()};
  std::ranges::copy_if(factor_rules(level), std::back_inserter(rule.factors),
                       [&](const FactorRule& factor) {
                         return std::ranges::count(*rule.allow, factor.dimension) > 0;
                       });
  chip.constraints.arrays.push_back(std::move(rule));
  for (auto above = chip.levels.rbegin(); above != chip.levels.rend(); ++above) {
    auto* memory = std::get_if<Memory>(&*above);
    if (memory == nullptr) continue;
    if (level.value("selective_multicast", false))
      memory->assume.multicast = Multicast::overlapping;
    break;
  }
  chip.levels.emplace_back(array);
}

void add_compute(const Json& level, Architecture& chip) {
  const double mesh = level.at("mesh");
  if (mesh > 1) add_array(level, chip);
  chip.levels.emplace_back(Compute{.name = "mac",
                                   .pj = level.at("pj"),
                                   .cycles = level.at("cycles"),
                                   .leakage_pj = level.at("leakage_pj").get<double>() / mesh});
}

Json levels_of(const Json& record, const Session& session) {
  const Json& given = record.at("architecture");
  if (!given.is_string()) return given.at("levels");
  static const Json shipped =
      Json::parse(read_file(session.path("reference/factorflow/architectures.json")));
  return shipped.at("architectures").at(given.get<std::string>()).at("levels");
}

}  // namespace

Task factorflow_task(const Json& record, const Session& session) {
  const Json& settings = record.at("settings");
  Architecture chip{.name = "chip",
                    .assume = {.first_accumulation_reads = settings.at("bias_read"),
                               .partial_sums_to_all = true,
                               .reuse_across_levels = false,
                               .overlap_across_arrays = false},
                    .constraints = {.even = true, .divisors = true, .bypass = false}};
  const Json overrides = record.value("constraint_overrides", Json::object());
  for (Json level : levels_of(record, session)) {
    const std::string name = level.at("name");
    if (overrides.contains(name)) level["factor_constraints"] = overrides.at(name);
    if (level.at("kind") == "memory") {
      add_memory(level, settings, chip);
    } else {
      (level.at("kind") == "fanout" ? add_array : add_compute)(level, chip);
    }
  }
  validate(chip);
  return {make_problem(layer_of(record.at("layer")), chip), chip.constraints};
}

Nest factorflow_nest(const Json& mapping, const Problem& problem) {
  EvenMapping even = blank_even_mapping(problem);
  for (const Json& level : mapping) {
    const std::string name = level.at("level");
    const auto memory = std::ranges::find(problem.memories, name, &Memory::name);
    const auto array = std::ranges::find(problem.arrays, name, &Array::name);
    for (const Json& loop : level.at("loops")) {
      if (loop.at(1) == 1) continue;
      (memory != problem.memories.end() ? even.memories[memory - problem.memories.begin()].loops
                                        : even.arrays.at(array - problem.arrays.begin()))
          .push_back({problem.layer.find_dimension(loop.at(0).get<std::string>()).value(),
                      loop.at(1).get<Count>()});
    }
  }
  return raise_marks(problem, even);
}

}  // namespace tilewright::parity
