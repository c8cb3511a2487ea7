#include "commands/job/totals.h"
#include "report/json/json.h"
#include "report/schedule_report.h"
#include "report/sections.h"
#include "schedule/search/placement.h"

namespace tilewright {
namespace {

Json bill_json(const schedule::ScheduleCost& sums) {
  return {{"macs", sums.macs},
          {"energy_pj", sums.cost.energy_pj},
          {"cycles", sums.cost.cycles},
          {"offchip_bytes", offchip_bytes(sums)}};
}

Json figures_json(const schedule::Figures& figures) {
  Json json = bill_json(figures.sums);
  json["peak_bytes"] = figures.peak_bytes;
  return json;
}

Json blocks_json(const schedule::StepGraph& flow, const std::vector<schedule::Block>& blocks) {
  Json list = Json::array();
  for (const schedule::Block& block : blocks) {
    if (block.memory == schedule::kNone) continue;
    list.push_back({{"name", flow.values[block.value].name},
                    {"memory", flow.memories[block.memory].name},
                    {"on_chip", block.memory != flow.values[block.value].offchip},
                    {"offset", block.offset / 8},
                    {"size", block.size / 8}});
  }
  return list;
}

// Each with the first and the last group during which it has its place.
Json tensors_json(const schedule::StepGraph& flow, const schedule::Schedule& schedule) {
  std::vector<std::size_t> groups;  // Per step, and for what outlives the run.
  for (std::size_t g = 0; g < schedule.groups.size(); ++g) {
    groups.resize(schedule.groups[g].decision.last + 1, g);
  }
  groups.push_back(groups.empty() ? 0 : groups.back());
  Json list = blocks_json(flow, schedule.homes);
  auto entry = list.begin();
  for (const schedule::Block& block : schedule.homes) {
    if (block.memory == schedule::kNone) continue;
    const schedule::Value& value = flow.values[block.value];
    const bool lasting = value.storage != Storage::activation;
    (*entry)["constant"] = value.storage == Storage::constant;
    (*entry)["first_group"] = lasting || value.first == schedule::kNone ? 0 : groups[value.first];
    (*entry)["last_group"] =
        lasting || value.last == schedule::kNone ? groups.back() : groups[value.last];
    ++entry;
  }
  return list;
}

Json group_json(const schedule::StepGraph& flow, const schedule::Group& group) {
  const Layer& last = flow.steps[group.decision.last].layer;
  Json loops = Json::array();
  for (const schedule::TileLoop& loop : group.decision.loops) {
    loops.push_back({{"dimension", last.dimensions[loop.dimension].name},
                     {"size", loop.size},
                     {"halo", loop.keeps_halo ? "keep" : "recompute"}});
  }
  Json json{{"layers", layer_names(flow, group.decision)},
            {"tiles", group.tiles()},
            {"loops", loops},
            {"buffers", blocks_json(flow, group.buffers)},
            {"held", blocks_json(flow, group.held)}};
  json.update(bill_json(cost_of(flow, group)));
  return json;
}

Json memories_json(const schedule::Scheduled& found) {
  const schedule::Room extents = extents_of(found.graph, found.schedule);
  const schedule::Movement& moved = found.total.sums.movement;
  Json list = Json::array();
  for (std::size_t m = 0; m < extents.size(); ++m) {
    Json& memory = list.emplace_back(Json{{"name", found.graph.memories[m].name},
                                          {"read_bytes", ceil_div(moved.read_bits[m], 8)},
                                          {"written_bytes", ceil_div(moved.written_bits[m], 8)}});
    if (found.graph.arenas[m]) memory["used_bytes"] = ceil_div(extents[m], 8);
    if (found.graph.arenas[m] && found.graph.memories[m].size != kUnlimited) {
      memory["size_bytes"] = found.graph.memories[m].size / 8;
    }
  }
  return list;
}

// A schedule has a bound only where it has a proof.
Json search_json(Objective objective, const schedule::Scheduled& found) {
  const double value = value_of(objective, found.total);
  return {{"objective", name_of(objective)},
          {"value", value},
          {"lower_bound", found.proven ? value : 0},
          {"gap", found.proven ? Json(0.0) : Json()},
          {"proven", found.proven},
          {"cut_off", found.cut_off}};
}

}  // namespace

std::string to_json(const ScheduleResult& result) {
  const schedule::Scheduled& found = result.found;
  Json json = json_document();
  json["network"] = result.network;
  json["chip"] = result.chip.name;
  json["clock_mhz"] = result.chip.clock_mhz > 0 ? Json(result.chip.clock_mhz) : Json();
  json["total"] = figures_json(found.total);
  const auto [energy_pj, cycles] = found.total.sums.cost;
  if (const auto rates =
          rates_of({.energy_pj = energy_pj, .cycles = cycles}, result.chip.clock_mhz)) {
    json["total"]["time_ms"] = rates->milliseconds;
    if (why_incomplete(result.not_modelled).empty()) json["total"]["power_mw"] = rates->milliwatts;
  }
  if (result.objective) {
    json["layer_by_layer"] = figures_json(found.layer_by_layer);
    json["offchip_lower_bound_bytes"] = found.least_offchip_bits / 8;
    json["objective"] = name_of(*result.objective);
    if (found.deadline) json["deadline_cycles"] = *found.deadline;
    json["proven"] = found.proven;
    json["search"] = search_json(*result.objective, found);
  }
  json["groups"] = Json::array();
  for (const schedule::Group& group : found.schedule.groups) {
    json["groups"].push_back(group_json(found.graph, group));
  }
  json["tensors"] = tensors_json(found.graph, found.schedule);
  json["memories"] = memories_json(found);
  for (const auto& [bytes, sums] : found.curve) {
    Json point{{"memory", found.graph.memories[found.curve_memory].name}, {"buffer_bytes", bytes}};
    point.update(bill_json(sums));
    json["curve"].push_back(point);
  }
  json["not_modelled"] = not_modelled_json(result.not_modelled);
  if (result.finding) json["finding"] = finding_json(*result.finding);
  return json_text(json);
}

}  // namespace tilewright
