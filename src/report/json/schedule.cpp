#include "commands/totals.h"
#include "report/finding_report.h"
#include "report/json/json.h"
#include "report/not_modelled.h"
#include "report/schedule_report.h"
#include "schedule/search/placement.h"

namespace tilewright {
namespace {

Json bill_json(const sched::Bill& bill) {
  return {{"macs", bill.macs},
          {"energy_pj", bill.cost.energy_pj},
          {"cycles", bill.cost.cycles},
          {"offchip_bytes", offchip_bytes(bill)}};
}

Json figures_json(const sched::Figures& figures) {
  Json json = bill_json(figures.bill);
  json["peak_bytes"] = figures.peak_bytes;
  return json;
}

Json blocks_json(const sched::Dataflow& flow, const std::vector<sched::Block>& blocks) {
  Json list = Json::array();
  for (const sched::Block& block : blocks) {
    if (block.memory == sched::kNone) continue;
    list.push_back({{"name", flow.values[block.value].name},
                    {"memory", flow.memories[block.memory].name},
                    {"on_chip", block.memory != flow.values[block.value].offchip},
                    {"offset", block.offset / 8},
                    {"size", block.size / 8}});
  }
  return list;
}

// Each with the first and the last group during which it has its place.
Json tensors_json(const sched::Dataflow& flow, const sched::Schedule& schedule) {
  std::vector<std::size_t> groups;  // Per step, and for what outlives the run.
  for (std::size_t g = 0; g < schedule.groups.size(); ++g) {
    groups.resize(schedule.groups[g].decision.last + 1, g);
  }
  groups.push_back(groups.empty() ? 0 : groups.back());
  Json list = blocks_json(flow, schedule.homes);
  auto entry = list.begin();
  for (const sched::Block& block : schedule.homes) {
    if (block.memory == sched::kNone) continue;
    const sched::Value& value = flow.values[block.value];
    const bool lasting = value.storage != Storage::activation;
    (*entry)["constant"] = value.storage == Storage::constant;
    (*entry)["first_group"] = lasting || value.first == sched::kNone ? 0 : groups[value.first];
    (*entry)["last_group"] =
        lasting || value.last == sched::kNone ? groups.back() : groups[value.last];
    ++entry;
  }
  return list;
}

Json group_json(const sched::Dataflow& flow, const sched::Group& group) {
  const Layer& last = flow.steps[group.decision.last].layer;
  Json loops = Json::array();
  for (const sched::TileLoop& loop : group.decision.loops) {
    loops.push_back({{"dimension", last.dimensions[loop.dimension].name},
                     {"size", loop.size},
                     {"halo", loop.keeps_halo ? "keep" : "recompute"}});
  }
  Json json{{"layers", layer_names(flow, group.decision)},
            {"tiles", group.tiles()},
            {"loops", loops},
            {"buffers", blocks_json(flow, group.buffers)},
            {"held", blocks_json(flow, group.held)}};
  json.update(bill_json(bill_of(flow, group)));
  return json;
}

Json memories_json(const sched::Scheduled& found) {
  const sched::Room extents = extents_of(found.flow, found.schedule);
  const sched::Movement& moved = found.total.bill.movement;
  Json list = Json::array();
  for (std::size_t m = 0; m < extents.size(); ++m) {
    Json& memory = list.emplace_back(Json{{"name", found.flow.memories[m].name},
                                          {"read_bytes", ceil_div(moved.read_bits[m], 8)},
                                          {"written_bytes", ceil_div(moved.written_bits[m], 8)}});
    if (found.flow.arenas[m]) memory["used_bytes"] = ceil_div(extents[m], 8);
    if (found.flow.arenas[m] && found.flow.memories[m].size != kUnlimited) {
      memory["size_bytes"] = found.flow.memories[m].size / 8;
    }
  }
  return list;
}

// A schedule has a bound only where it has a proof.
Json search_json(sched::Aim aim, const sched::Scheduled& found) {
  const double value = value_of(aim, found.total);
  return {{"objective", name_of(aim)},
          {"value", value},
          {"lower_bound", found.proven ? value : 0},
          {"gap", found.proven ? Json(0.0) : Json()},
          {"proven", found.proven},
          {"cut_off", found.cut_off}};
}

}  // namespace

std::string to_json(const ScheduleResult& result) {
  const sched::Scheduled& found = result.found;
  Json json = json_document();
  json["network"] = result.network;
  json["chip"] = result.chip.name;
  json["clock_mhz"] = result.chip.clock_mhz > 0 ? Json(result.chip.clock_mhz) : Json();
  json["total"] = figures_json(found.total);
  const auto [energy_pj, cycles] = found.total.bill.cost;
  if (const auto rates =
          rates_of({.energy_pj = energy_pj, .cycles = cycles}, result.chip.clock_mhz)) {
    json["total"]["time_ms"] = rates->milliseconds;
    if (why_incomplete(result.not_modelled).empty()) json["total"]["power_mw"] = rates->milliwatts;
  }
  if (result.aim) {
    json["layer_by_layer"] = figures_json(found.layer_by_layer);
    json["offchip_lower_bound_bytes"] = found.least_offchip_bits / 8;
    json["objective"] = name_of(*result.aim);
    if (found.deadline) json["deadline_cycles"] = *found.deadline;
    json["proven"] = found.proven;
    json["search"] = search_json(*result.aim, found);
  }
  json["groups"] = Json::array();
  for (const sched::Group& group : found.schedule.groups) {
    json["groups"].push_back(group_json(found.flow, group));
  }
  json["tensors"] = tensors_json(found.flow, found.schedule);
  json["memories"] = memories_json(found);
  for (const auto& [bytes, bill] : found.curve) {
    Json point{{"memory", found.flow.memories[found.curve_memory].name}, {"buffer_bytes", bytes}};
    point.update(bill_json(bill));
    json["curve"].push_back(point);
  }
  json["not_modelled"] = not_modelled_json(result.not_modelled);
  add_finding(result.finding, json);
  return json_text(json);
}

}  // namespace tilewright
