#include <fmt/format.h>

#include "report/csv/sheet.h"
#include "report/schedule_report.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"
#include "schedule/search/placement.h"

namespace tilewright {
namespace {

using schedule::kNone;

std::string result_home(const schedule::Scheduled& found, const schedule::Group& group) {
  const schedule::Step& last = found.graph.steps[group.decision.last];
  return last.opaque() ? "" : found.graph.memories[group.stages.back().homes[0]].name;
}

std::string buffers_text(const schedule::StepGraph& flow, const schedule::Group& group) {
  schedule::Room bits(flow.memories.size());
  for (const auto* blocks : {&group.buffers, &group.held}) {
    for (const schedule::Block& block : *blocks) bits[block.memory] += block.size;
  }
  std::vector<std::string> parts;
  for (std::size_t m = 0; m < bits.size(); ++m) {
    if (bits[m] > 0) parts.push_back(format_bits(bits[m]) + " " + flow.memories[m].name);
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string step_text(const schedule::Step& step) {
  constexpr std::size_t kLongestList = 24;
  const std::string epilogues = fmt::to_string(fmt::join(step.epilogues, " + "));
  if (epilogues.empty()) return step.layer.name;
  return fmt::format(
      "{} + {}", step.layer.name,
      epilogues.size() <= kLongestList ? epilogues : count_of(std::ssize(step.epilogues), "rider"));
}

std::string groups_text(const schedule::Scheduled& found) {
  const EnergyUnit unit = unit_for(found.total.sums.cost.energy_pj / 100);
  Table table({"group", "tiles", "buffers", "result in"},
              {fmt::format("energy ({})", unit.name), "cycles", "off chip (B)"});
  for (const schedule::Group& group : found.schedule.groups) {
    const schedule::Decision& decision = group.decision;
    for (int s = decision.first; s < decision.last; ++s) {
      table.add_row({(s == decision.first ? "/ " : "| ") + step_text(found.graph.steps[s])});
    }
    const schedule::ScheduleCost sums = cost_of(found.graph, group);
    table.add_row(
        {(decision.loops.empty() ? "" : "\\ ") + step_text(found.graph.steps[decision.last]),
         tiling_text(found.graph, decision), buffers_text(found.graph, group),
         result_home(found, group), format_fixed(sums.cost.energy_pj / unit.pj, 2),
         format_fixed(sums.cost.cycles, 0), format_count(offchip_bytes(sums))});
  }
  return table.render();
}

std::string memories_text(const schedule::Scheduled& found) {
  const schedule::Room extents = extents_of(found.graph, found.schedule);
  std::vector<Count> tensors(extents.size());
  std::vector<Count> constants(extents.size());
  for (const schedule::Block& home : found.schedule.homes) {
    const schedule::Value& value = found.graph.values[home.value];
    if (home.memory == kNone || home.memory == value.offchip) continue;
    ++(value.storage == Storage::constant ? constants : tensors)[home.memory];
  }
  Table table({"memory"}, {"used (B)", "size (B)", "tensors that stay", "constants for good"});
  const auto unless_zero = [](Count count) { return count == 0 ? "" : format_count(count); };
  for (std::size_t m = 0; m < extents.size(); ++m) {
    const std::optional<Count> room = found.graph.arenas[m];
    if (!room) continue;
    table.add_row({found.graph.memories[m].name, format_count(ceil_div(extents[m], 8)),
                   room == kUnlimited ? "" : format_count(*room / 8), unless_zero(tensors[m]),
                   unless_zero(constants[m])});
  }
  return table.render();
}

std::string totals_text(const ScheduleResult& result) {
  const schedule::Figures& own = result.found.total;
  const schedule::Figures& plain = result.found.layer_by_layer;
  Table table({""}, {"schedule", "layer by layer", "gain"});
  const auto add = [&](const char* name, auto figure, auto format) {
    if (!result.objective) return table.add_row({name, format(figure(own))});
    const double gain = static_cast<double>(figure(plain)) / static_cast<double>(figure(own));
    table.add_row({name, format(figure(own)), format(figure(plain)),
                   figure(own) > 0 ? format_fixed(gain, 2) + "x" : ""});
  };
  add(
      "energy", [](const schedule::Figures& f) { return f.sums.cost.energy_pj; }, format_energy);
  add(
      "cycles", [](const schedule::Figures& f) { return f.sums.cost.cycles; }, format_number);
  add(
      "off chip (B)", [](const schedule::Figures& f) { return offchip_bytes(f.sums); },
      format_count);
  add(
      "activations at peak (B)", [](const schedule::Figures& f) { return f.peak_bytes; },
      format_count);
  add(
      "MACs", [](const schedule::Figures& f) { return f.sums.macs; }, format_count);
  return table.render();
}

std::string curve_text(const schedule::Scheduled& found) {
  if (found.curve.empty()) return "";
  Table table({}, {found.graph.memories[found.curve_memory].name + " (B)", "off chip (B)", "energy",
                   "cycles"});
  for (const auto& [bytes, sums] : found.curve) {
    table.add_row({format_count(bytes), format_count(offchip_bytes(sums)),
                   format_energy(sums.cost.energy_pj), format_fixed(sums.cost.cycles, 0)});
  }
  return "\n" + table.render();
}

std::string verdict_text(const ScheduleResult& result) {
  if (result.replayed)
    return "\nReplayed: every element read was in its place, and the traffic agrees.\n";
  if (!result.objective) return "";
  const std::optional<double>& deadline = result.found.deadline;
  return fmt::format(
      "\nNo schedule moves less than {} B off chip.\nLeast {}{}: {}.\n{}",
      format_count(result.found.least_offchip_bits / 8), name_of(*result.objective),
      deadline ? fmt::format(" within {} cycles", format_number(*deadline)) : "",
      result.found.proven ? "proven" : "the best found, with no proof",
      result.found.cut_off
          ? "The search was cut off, so a longer --time-limit may find a far better one.\n"
          : "");
}

}  // namespace

std::string tiling_text(const schedule::StepGraph& flow, const schedule::Decision& decision) {
  std::vector<std::string> loops;
  for (const schedule::TileLoop& loop : decision.loops) {
    loops.push_back(fmt::format("{} by {}{}",
                                flow.steps[decision.last].layer.dimensions[loop.dimension].name,
                                loop.size, loop.keeps_halo ? "" : " (recomputed)"));
  }
  return fmt::to_string(fmt::join(loops, ", "));
}

std::vector<std::string> layer_names(const schedule::StepGraph& flow,
                                     const schedule::Decision& decision) {
  std::vector<std::string> names;
  for (int s = decision.first; s <= decision.last; ++s) {
    names.push_back(flow.steps[s].layer.name);
    names.insert(names.end(), flow.steps[s].epilogues.begin(), flow.steps[s].epilogues.end());
  }
  return names;
}

std::string to_text(const ScheduleResult& result) {
  const schedule::Scheduled& found = result.found;
  return fmt::format("{} on {}: {} in {}\n\n{}\n{}{}\n{}{}{}", printable(result.network),
                     printable(result.chip.name), count_of(found.graph.step_count(), "step"),
                     count_of(std::ssize(found.schedule.groups), "group"), groups_text(found),
                     memories_text(found), curve_text(found), totals_text(result),
                     verdict_text(result), not_modelled_text(result.not_modelled)) +
         padding_note(found.graph, found.schedule) + finding_text(result.finding);
}

std::string to_csv(const ScheduleResult& result) {
  const schedule::Scheduled& found = result.found;
  std::string sheet =
      csv_row({"layers", "tiles", "result_in", "macs", "energy_pj", "cycles", "offchip_bytes"});
  for (const schedule::Group& group : found.schedule.groups) {
    const schedule::ScheduleCost sums = cost_of(found.graph, group);
    sheet += csv_row({fmt::to_string(fmt::join(layer_names(found.graph, group.decision), " + ")),
                      tiling_text(found.graph, group.decision), result_home(found, group),
                      sums.macs, sums.cost.energy_pj, sums.cost.cycles, offchip_bytes(sums)});
  }
  return sheet;
}

}  // namespace tilewright
