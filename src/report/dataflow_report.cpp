#include <fmt/format.h>

#include "report/csv/sheet.h"
#include "report/json/json.h"
#include "report/reports.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

// How many times worse than the first.
double ratio_of(const LayerDataflows& layer, const MappedLayer& own) {
  const double best = layer.ranked.front().best->value;
  return own.value == best ? 1 : own.value / best;
}

// "k 16, c 2", outermost first; without a mapping, "k, c".
std::string axis_text(const Problem& problem, const Dataflow& dataflow, int array) {
  std::vector<std::string> parts;
  if (dataflow.best) {
    for (const NestLoop& loop : dataflow.best->nest.loops) {
      if (loop.array != array) continue;
      parts.push_back(
          fmt::format("{} {}", problem.layer.dimensions[loop.dimension].name, loop.factor));
    }
  } else {
    for (const int d : dataflow.dimensions[array])
      parts.push_back(problem.layer.dimensions[d].name);
  }
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

std::string layer_text(const DataflowStudy& study, const LayerDataflows& layer) {
  const Problem& problem = layer.problem;
  std::vector<Column> columns{{"rank", Align::right}};
  for (const Array& array : problem.arrays) columns.push_back({array.name});
  for (const char* title : {"energy", "cycles", "utilisation", "against best"}) {
    columns.push_back({title, Align::right});
  }
  columns.push_back({"search"});
  Table table(std::move(columns));
  Count rank = 0;
  for (const Dataflow& dataflow : layer.ranked) {
    if (!dataflow.best) break;
    const LayerCost& cost = dataflow.best->cost;
    std::vector<std::string> row{format_count(++rank)};
    for (int a = 0; a < std::ssize(problem.arrays); ++a)
      row.push_back(axis_text(problem, dataflow, a));
    row.insert(row.end(), {format_energy(cost.energy.total_pj), format_number(cost.timing.cycles),
                           format_percent(cost.utilization),
                           format_fixed(ratio_of(layer, *dataflow.best), 3) + "x",
                           verdict(search_of(*dataflow.best, study.objective))});
    table.add_row(std::move(row));
  }
  const Count none = std::ssize(layer.ranked) - rank;
  return fmt::format("\n{}\n{}{}", printable(problem.layer.name), table.render(2),
                     none == 0
                         ? ""
                         : fmt::format("  No mapping was found for {}; --json gives the reasons\n",
                                       count_of(none, "other dataflow")));
}

Json dataflow_json(const DataflowStudy& study, const LayerDataflows& layer,
                   const Dataflow& dataflow) {
  const Problem& problem = layer.problem;
  Json json;
  Json& axes = json["axes"] = Json::object();
  for (std::size_t a = 0; a < problem.arrays.size(); ++a) {
    Json& names = axes[problem.arrays[a].name] = Json::array();
    for (const int d : dataflow.dimensions[a]) names.push_back(problem.layer.dimensions[d].name);
  }
  if (!dataflow.best) {
    json["reason"] = dataflow.why_none;
    return json;
  }
  const MappedLayer& best = *dataflow.best;
  json["energy_pj"] = best.cost.energy.total_pj;
  json["cycles"] = best.cost.timing.cycles;
  json["utilization"] = best.cost.utilization;
  json["search"] = search_json(search_of(best, study.objective));
  json["mapping"] = mapping_json(to_mapping(problem, best.nest));
  return json;
}

}  // namespace

std::string to_text(const DataflowStudy& study) {
  std::string text = printable(fmt::format("Dataflows of {} on {}, for {}", study.network,
                                           study.chip, goal_of(study.objective))) +
                     "\n";
  for (const LayerDataflows& layer : study.layers) text += layer_text(study, layer);
  return text;
}

std::string to_json(const DataflowStudy& study) {
  Json json = json_document();
  Json& layers = json["layers"] = Json::array();
  for (const LayerDataflows& layer : study.layers) {
    Json own{{"name", layer.problem.layer.name},
             {"dataflows", Json::array()},
             {"without_mapping", Json::array()}};
    for (const Dataflow& dataflow : layer.ranked) {
      own[dataflow.best ? "dataflows" : "without_mapping"].push_back(
          dataflow_json(study, layer, dataflow));
    }
    layers.push_back(std::move(own));
  }
  return json_text(json);
}

std::string to_csv(const DataflowStudy& study) {
  std::string text = csv_row({"layer", "rank", "dataflow", "energy_pj", "cycles", "utilization",
                              "against_best", "proven", "reason"});
  for (const LayerDataflows& layer : study.layers) {
    const Problem& problem = layer.problem;
    Count rank = 0;
    for (const Dataflow& dataflow : layer.ranked) {
      std::vector<std::string> axes(problem.arrays.size());
      for (int a = 0; a < std::ssize(axes); ++a) {
        axes[a] = problem.arrays[a].name + ": " + axis_text(problem, dataflow, a);
      }
      const std::string label = fmt::to_string(fmt::join(axes, "; "));
      const std::optional<MappedLayer>& best = dataflow.best;
      text += best
                  ? csv_row({problem.layer.name, ++rank, label, best->cost.energy.total_pj,
                             best->cost.timing.cycles, best->cost.utilization,
                             ratio_of(layer, *best), best->proven ? "true" : "false", ""})
                  : csv_row({problem.layer.name, "", label, "", "", "", "", "", dataflow.why_none});
    }
  }
  return text;
}

}  // namespace tilewright
