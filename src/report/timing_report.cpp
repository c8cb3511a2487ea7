#include <fmt/format.h>

#include "report/json/json.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

// The running totals, from the least to the whole.
std::array<std::pair<const char*, double>, 4> stages_of(const Phases& phases) {
  return {{{"compute", phases.compute},
           {"stalled", phases.stalled()},
           {"loaded", phases.loaded()},
           {"total", phases.total()}}};
}

const std::string& operand_of(const Problem& problem, const LinkSummary& link) {
  return problem.layer.operands[link.operand].name;
}

Json parts_json(const PerMacroPart& parts) {
  Json json;
  for (const MacroPart part : kMacroParts) json[name_of(part)] = parts[part];
  json["total"] = total_of(parts);
  return json;
}

Json port_json(const Problem& problem, const PortTiming& timing, const PortUse& port) {
  const Memory& memory = problem.memories[port.memory];
  Json json = json_object(8);
  json["memory"] = memory.name;
  json["port"] = memory.ports[port.port].name;
  json["open_cycles"] = port.open;
  json["stall_cycles"] = port.stall;
  json["slack_cycles"] = port.slack;
  json["borrowed_cycles"] = port.borrowed;
  json["borrowed_bandwidth"] = port.borrowed / timing.phases.stalled() * port.bandwidth;
  Json& transfers = json["transfers"] = Json::array();
  for (const PortTransfer& transfer : port.transfers) {
    const LinkSummary& link = timing.links[transfer.link].summary;
    Json& entry = transfers.emplace_back(json_object(9));
    entry["operand"] = operand_of(problem, link);
    entry["direction"] = name_of(transfer.direction);
    entry["bits"] = link.bits[transfer.direction];
    entry["count"] = transfer.count;
    entry["period"] = transfer.period;
    entry["window"] = transfer.window;
    entry["duration"] = transfer.duration;
    entry["excess"] = transfer.excess();
    entry["borrowed"] = transfer.borrowed();
  }
  return json;
}

// A memory's fills and drains belong to the link above it, and the rest to the next.
PerDirection<double> bandwidths(const PortTiming& timing, std::size_t above,
                                PerDirection<double> LinkUse::*figure) {
  PerDirection<double> bits = timing.links[above].*figure;
  for (const Direction direction : {Direction::read, Direction::update}) {
    bits[direction] = (timing.links[above + 1].*figure)[direction];
  }
  return bits;
}

Json directions_json(const PerDirection<double>& values) {
  Json json = json_object(kDirections.size());
  for (const Direction direction : kDirections) json[name_of(direction)] = values[direction];
  return json;
}

Json memory_json(const Problem& problem, const PortTiming& timing, int memory) {
  constexpr std::array kFigures{std::pair{"average_bandwidth", &LinkUse::average},
                                std::pair{"instantaneous_bandwidth", &LinkUse::instantaneous}};
  std::array<PerDirection<double>, kFigures.size()> sums;
  double shared_use = 0;
  Json tiles = Json::array();
  for (std::size_t i = 0; i < timing.links.size(); ++i) {
    const LinkUse& link = timing.links[i];
    if (link.summary.child != memory) continue;
    shared_use = link.shared_use;
    Json& tile = tiles.emplace_back(json_object(6));
    tile["operand"] = operand_of(problem, link.summary);
    tile["use"] = link.use;
    tile["double_buffered"] = link.double_buffered;
    tile["edge_cycles"] = link.edge;
    for (std::size_t f = 0; f < kFigures.size(); ++f) {
      const PerDirection<double> bits = bandwidths(timing, i, kFigures[f].second);
      tile[kFigures[f].first] = directions_json(bits);
      for (const Direction direction : kDirections) sums[f][direction] += bits[direction];
    }
  }
  Json json = json_object(5);
  json["name"] = problem.memories[memory].name;
  json["use"] = shared_use;
  for (std::size_t f = 0; f < kFigures.size(); ++f)
    json[kFigures[f].first] = directions_json(sums[f]);
  json["tiles"] = std::move(tiles);
  return json;
}

std::string buffers_table(const Problem& problem, const PortTiming& timing) {
  Table table({"memory", "operand", "buffer"}, {"use", "shared use", "edge cycles"});
  for (const LinkUse& link : timing.links) {
    if (link.summary.child == kNoMemory) continue;
    table.add_row({problem.memories[link.summary.child].name, operand_of(problem, link.summary),
                   link.double_buffered ? "double" : "single", format_percent(link.use),
                   format_percent(link.shared_use), format_number(link.edge)});
  }
  return table.render(2);
}

std::string transfers_table(const Problem& problem, const PortTiming& timing) {
  Table table({"port", "for"}, {"count", "period", "window", "duration", "stall", "slack",
                                "borrowed", "average", "instantaneous"});
  const auto positive = [](double cycles) { return cycles > 0 ? format_number(cycles) : ""; };
  for (const PortUse& port : timing.ports) {
    if (port.transfers.empty()) continue;
    const Memory& memory = problem.memories[port.memory];
    table.add_row({memory.name + " " + memory.ports[port.port].name, "", "", "", "", "",
                   positive(port.stall), positive(port.slack), positive(port.borrowed)});
    for (const PortTransfer& transfer : port.transfers) {
      const LinkUse& link = timing.links[transfer.link];
      table.add_row(
          {"", fmt::format("{} {}", operand_of(problem, link.summary), name_of(transfer.direction)),
           format_number(transfer.count), format_number(transfer.period),
           format_number(transfer.window), format_number(transfer.duration),
           positive(transfer.excess()), positive(-transfer.excess()), positive(transfer.borrowed()),
           format_number(link.average[transfer.direction]),
           format_number(link.instantaneous[transfer.direction])});
    }
  }
  return table.render(2);
}

std::string stages_table(const Phases& phases) {
  Table table({"up to"}, {"cycles", "utilisation"});
  table.add_row({"ideal", format_number(phases.ideal)});
  for (const auto& [name, cycles] : stages_of(phases)) {
    table.add_row({name, format_number(cycles), format_percent(phases.ideal / cycles)});
  }
  return table.render(2);
}

std::string macro_table(const LayerResult& layer) {
  const PerMacroPart& pj = layer.cost.energy.macro_pj;
  const PerMacroPart area = macro_area(layer.problem);
  const PerMacroPart delay = macro_delay(layer.problem);
  Table table({"part"}, {"energy pJ", "area mm²", "delay ns"});
  for (const MacroPart part : kMacroParts) {
    table.add_row({std::string{name_of(part)}, format_number(pj[part]), format_number(area[part]),
                   format_number(delay[part])});
  }
  table.add_rule();
  table.add_row({"total", format_number(total_of(pj)), format_number(total_of(area)),
                 format_number(total_of(delay))});
  return table.render(2);
}

}  // namespace

void add_timing_totals(const Totals& totals, Json& json) {
  if (total_of(totals.macro_pj) > 0) json["macro_pj"] = parts_json(totals.macro_pj);
  const Phases& phases = totals.phases;
  if (phases.compute == 0) return;
  Json timing = json_object(15);
  timing["ideal_cycles"] = phases.ideal;
  timing["stall_cycles"] = phases.stall;
  timing["loading_cycles"] = phases.loading;
  timing["unloading_cycles"] = phases.unloading;
  timing["borrowed_cycles"] = phases.borrowed;
  for (const auto& [name, cycles] : stages_of(phases)) {
    timing[fmt::format("{}_cycles", name)] = cycles;
    timing[fmt::format("{}_utilization", name)] = phases.ideal / cycles;
  }
  json["timing"] = std::move(timing);
}

void add_timing_detail(const LayerResult& layer, Json& json) {
  const Problem& problem = layer.problem;
  if (problem.compute.in_memory) {
    json["macro_area_mm2"] = parts_json(macro_area(problem));
    json["macro_delay_ns"] = parts_json(macro_delay(problem));
  }
  if (layer.stepped) {
    json["stepped"] = {{"cycles", layer.stepped->cycles},
                       {"loading_cycles", layer.stepped->loading},
                       {"unloading_cycles", layer.stepped->unloading}};
  }
  const std::optional<PortTiming>& timing = layer.cost.timing.ports;
  if (!timing) return;
  Json ports = Json::array();
  for (const PortUse& port : timing->ports) ports.push_back(port_json(problem, *timing, port));
  Json memories = Json::array();
  for (int m = 0; m < std::ssize(problem.memories); ++m) {
    memories.push_back(memory_json(problem, *timing, m));
  }
  json["timing"]["ports"] = std::move(ports);
  json["timing"]["memories"] = std::move(memories);
}

std::string explain_timing(const LayerResult& layer) {
  std::string text;
  if (const std::optional<PortTiming>& timing = layer.cost.timing.ports) {
    text += fmt::format(
        "\nBuffers\n{}\nTransfers, in cycles, and their bandwidths in bits a cycle\n{}\nPhases\n{}",
        buffers_table(layer.problem, *timing), transfers_table(layer.problem, *timing),
        stages_table(timing->phases));
  }
  if (layer.problem.compute.in_memory) text += "\nIn-memory macro\n" + macro_table(layer);
  return text;
}

std::string stepped_text(const Result& result) {
  Table table({"layer"}, {"stepped cycles", "modelled", "error"});
  for (const LayerResult& layer : result.layers) {
    if (!layer.stepped) return "";
    const double modelled = layer.cost.timing.cycles;
    table.add_row({layer.problem.layer.name, format_count(layer.stepped->cycles),
                   format_number(modelled),
                   format_percent(modelled / static_cast<double>(layer.stepped->cycles) - 1)});
  }
  return result.layers.empty() ? "" : '\n' + table.render();
}

}  // namespace tilewright
