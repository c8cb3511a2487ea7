#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/chip/assumption_table.h"
#include "core/chip/cost_table.h"
#include "io/native/effects.h"
#include "io/native/write.h"

namespace tilewright {
namespace native {
namespace {

template <class Owner>
Fields unusual(const Owner& assume) {
  Fields fields;
  for (const AssumptionInForce& row : assumptions_in_force(assume)) {
    fields.add_if(!row.is_default, row.name, row.value);
  }
  return fields;
}

Fields role_bits(const PerRole<int>& bits) {
  Fields fields;
  for (const Role role : kRoles) fields.add_number(std::string{name_of(role)}, bits[role], 0);
  return fields;
}

template <class Key, std::size_t Size>
Keys members(const EnumArray<Key, bool, Size>& set, const std::array<Key, Size>& all) {
  Keys names;
  for (const Key key : all) {
    if (set[key]) names.emplace_back(name_of(key));
  }
  return names;
}

std::string size_text(const Memory& memory) {
  std::string text =
      memory.size_in_elements ? fmt::format("{} elements", memory.size) : format_bits(memory.size);
  std::erase(text, ',');
  return text;
}

std::string pj_text(double pj) { return figure_text(pj, kUsualEnergies); }

std::string port_text(const Port& port) {
  Fields carries;
  for (const Role role : kRoles) {
    carries.add_names(std::string{name_of(role)}, members(port.carries[role], kDirections));
  }
  const PerDirection<bool>& first = port.carries.values.front();
  const bool alike = std::ranges::count(port.carries.values, first) == std::ssize(kRoles);
  return Fields{}
      .add("name", yaml_scalar(port.name))
      .add_figure("bandwidth", port.bandwidth, kUsualBandwidths)
      .add_number("width", port.width, 0)
      .add_number("least_width", port.least_width, 0)
      .add("carries", alike ? name_list(members(first, kDirections)) : carries.flow())
      .flow();
}

// A level that names a component leaves its prices to the cost table.
std::string level_text(const Memory& memory) {
  const PerDirection<double>& pj = memory.pj;
  Fields fields;
  fields.add_text("memory", memory.name)
      .add_if(memory.size != kUnlimited, "size", size_text(memory))
      .add_number("buffering", memory.buffering, 1)
      .add_names("holds", members(memory.holds, kRoles))
      .add_if(memory.holds == RoleSet{}, "holds", "none")
      .add("width", std::to_string(memory.width))
      .add_text("component", memory.component);
  if (memory.component.empty()) {
    fields.add("read_pj", pj_text(pj[Direction::read]))
        .add("write_pj", pj_text(pj[Direction::fill]))
        .add_if(pj[Direction::update] != pj[Direction::fill], "update_pj",
                pj_text(pj[Direction::update]))
        .add_if(pj[Direction::drain] != pj[Direction::read], "drain_pj",
                pj_text(pj[Direction::drain]))
        .add_number("leakage_pj", memory.leakage_pj, 0)
        .add_figure("area_mm2", memory.area_mm2, kUsualAreas);
  }
  fields.add_if(memory.clusters != kUnlimited, "clusters", std::to_string(memory.clusters))
      .add_map("stored_bits", role_bits(memory.stored_bits))
      .add_names("shared_across", memory.shared_across)
      .add_map("assume", unusual(memory.assume));
  add_effects(memory, fields);
  std::vector<std::string> ports;
  ports.reserve(memory.ports.size());
  for (const Port& port : memory.ports) ports.push_back(port_text(port));
  if (!ports.empty()) fields.add_items("ports", ports);
  return fields.block();
}

std::string level_text(const Array& array) {
  return Fields{}
      .add_text("array", array.name)
      .add("size", std::to_string(array.size))
      .add_if(!array.multicast, "multicast", "false")
      .add_if(!array.reduction, "reduction", "false")
      .add_if(array.power_gating, "power_gating", "true")
      .add_if(array.pipelined, "pipelined", "true")
      .add_if(array.interconnect == Interconnect::neighbor, "interconnect", "neighbor")
      .add_if(array.interconnect == Interconnect::bus, "interconnect", "bus")
      .add_if(array.interconnect != Interconnect::none, "hop_pj", pj_text(array.hop_pj))
      .flow();
}

Fields macro_fields(const InMemory& macro) {
  return Fields{}
      .add_if(macro.analog, "analog", "true")
      .add_text("columns", macro.columns)
      .add_text("rows", macro.rows)
      .add("input_bits", std::to_string(macro.input_bits))
      .add("weight_bits", std::to_string(macro.weight_bits))
      .add("bits_per_cycle", std::to_string(macro.bits_per_cycle))
      .add_number("adc_bits", macro.adc_bits, 0);
}

std::string level_text(const Compute& compute) {
  Fields fields;
  fields.add_text("compute", compute.name).add_text("component", compute.component);
  if (compute.component.empty()) {
    fields.add("pj", pj_text(compute.pj))
        .add_number("leakage_pj", compute.leakage_pj, 0)
        .add_figure("area_mm2", compute.area_mm2, kUsualAreas);
  }
  fields.add_number("cycles", compute.cycles, 1)
      .add_map("in_memory", compute.in_memory ? macro_fields(*compute.in_memory) : Fields{});
  add_effects(compute, fields);
  return fields.flow();
}

std::vector<std::string> level_texts(const std::vector<Level>& levels) {
  std::vector<std::string> texts;
  texts.reserve(levels.size());
  for (const Level& level : levels) {
    texts.push_back(std::visit([](const auto& part) { return level_text(part); }, level));
  }
  return texts;
}

std::string factor_text(const FactorRule& rule) {
  const Fields range = Fields{}
                           .add_if(rule.least > 1, "at_least", std::to_string(rule.least))
                           .add_if(rule.most != kUnlimited, "at_most", std::to_string(rule.most));
  return rule.least == rule.most ? std::to_string(rule.least)
         : range.empty()         ? "any"
                                 : range.flow();
}

Fields factor_fields(const std::vector<FactorRule>& rules) {
  Fields fields;
  for (const FactorRule& rule : rules) fields.add(rule.dimension, factor_text(rule));
  return fields;
}

std::string rule_text(const ArrayRule& rule) {
  return Fields{}
      .add_if(rule.allow.has_value(), "allow", name_list(rule.allow.value_or(Keys{})))
      .add_map("factors", factor_fields(rule.factors))
      .add_number("most_dimensions", rule.most_dimensions, kMaxDimensions)
      .add_number("least_utilization", rule.least_utilization, 0)
      .flow();
}

std::string rule_text(const MemoryRule& rule) {
  return Fields{}
      .add_names("keep", rule.keep)
      .add_names("bypass", rule.bypass)
      .add_map("factors", factor_fields(rule.factors))
      .add_names("order", rule.order)
      .add_names("innermost", rule.innermost)
      .add_names("outermost", rule.outermost)
      .add_names("other_parts", rule.other_parts)
      .add_number("least_utilization", rule.least_utilization, 0)
      .flow();
}

std::vector<std::string> pinned_nest(const Constraints& constraints) {
  std::vector<std::string> items;
  for (auto below = std::ssize(constraints.loops); below >= 0; --below) {
    for (const PinnedMark& mark : constraints.marks) {
      if (mark.loops_below != below) continue;
      items.push_back(Fields{}
                          .add_map("keep", Fields{}.add_names(mark.memory, {mark.operand}))
                          .add("pin", "true")
                          .add_if(!mark.slides, "slide", "false")
                          .flow());
    }
    if (below == 0) break;
    items.push_back(
        Fields{}.add_map("for", factor_fields({constraints.loops.end()[-below]})).flow());
  }
  return items;
}

}  // namespace

Fields constraint_fields(const Constraints& constraints, Fields fields) {
  std::map<std::string, std::vector<std::string>> rules;
  for (const ArrayRule& rule : constraints.arrays) rules[rule.array].push_back(rule_text(rule));
  for (const MemoryRule& rule : constraints.memories) rules[rule.memory].push_back(rule_text(rule));
  Fields levels;
  for (auto& [level, texts] : rules) {
    std::erase(texts, "{}");
    levels.add_if(!texts.empty(), level, texts.size() == 1 ? texts.front() : flow_list(texts));
  }
  const std::vector<std::string> nest = pinned_nest(constraints);
  return fields.add_if(constraints.even, "even", "true")
      .add_if(constraints.divisors, "divisors", "true")
      .add_if(!constraints.bypass, "bypass", "false")
      .add_map("levels", levels)
      .add_if(!nest.empty(), "nest", flow_list(nest));
}

}  // namespace native

std::string write_chip(const Architecture& chip) {
  using namespace native;
  Fields fields = versioned();
  fields.add_text("name", chip.name)
      .add_text("description", chip.description)
      .add_figure("clock_mhz", chip.clock_mhz, kUsualClocks)
      .add_number("process_nm", chip.process_nm, 0)
      .add_text("costs", chip.costs ? chip.costs->path : "")
      .add_map("precision", role_bits(chip.precision.bits)
                                .add_number("accumulator", chip.precision.accumulator_bits, 0))
      .add_map("assume", unusual(chip.assume))
      .add_names("unknown", chip.unknown)
      .add_items("levels", level_texts(chip.levels));
  std::vector<std::string> units;
  units.reserve(chip.units.size());
  for (const SideUnit& unit : chip.units) {
    units.push_back(Fields{}
                        .add_text("below", unit.below)
                        .add("runs", name_list(unit.runs))
                        .add_items("levels", level_texts(unit.levels))
                        .block());
  }
  if (!units.empty()) fields.add_items("units", units);
  return fields.add_map("constraints", constraint_fields(chip.constraints)).block() + "\n";
}

}  // namespace tilewright
