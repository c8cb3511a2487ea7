#include <fmt/format.h>

#include <algorithm>

#include "report/json/json.h"
#include "report/sections.h"
#include "report/text/table.h"
#include "report/text/text.h"

namespace tilewright {
namespace {

std::string headline(const Finding& finding, std::string_view noun, double Reached::*figure) {
  const Doubling* best = finding.best_for(figure);
  if (best == nullptr || !best->reached) {
    return fmt::format("No doubling that was tried saves {} of the {}.\n",
                       format_percent(Finding::kLeastGain), noun);
  }
  const Reached& reached = *best->reached;
  const bool all_tried = std::ranges::all_of(
      finding.doublings, [](const Doubling& doubling) { return doubling.reached.has_value(); });
  return fmt::format("Doubling {} saves the most {}{}: {}{}.\n", printable(resource_text(*best)),
                     noun, all_tried ? "" : " of those tried",
                     format_percent(1 - reached.*figure / finding.base.*figure),
                     reached.proven && finding.base.proven ? "" : ", with no proof");
}

void add_reached(const Reached& reached, Json& json) {
  json["energy_pj"] = reached.energy_pj;
  json["cycles"] = reached.cycles;
  json["proven"] = reached.proven;
  json["cut_off"] = reached.cut_off;
  json["gap"] = reached.gap ? Json(*reached.gap) : Json();
}

Json index_of(const Finding& finding, const Doubling* doubling) {
  return doubling != nullptr ? Json(doubling - finding.doublings.data()) : Json();
}

}  // namespace

std::string resource_text(const Doubling& doubling) {
  return fmt::format("the {}{} '{}'", doubling.resource, doubling.resource == "array" ? "" : " of",
                     doubling.level);
}

std::string finding_text(const std::optional<Finding>& finding) {
  if (!finding) return "";
  if (finding->doublings.empty()) return "\nThe chip has no limited resource to double.\n";
  Table table({"twice"}, {"energy", "cycles"}, {"search"});
  for (const Doubling& doubling : finding->doublings) {
    if (const std::optional<Reached>& reached = doubling.reached) {
      table.add_row({resource_text(doubling),
                     format_change(finding->base.energy_pj, reached->energy_pj),
                     format_change(finding->base.cycles, reached->cycles),
                     verdict(reached->proven, reached->gap, reached->cut_off, "no proof")});
    } else {
      table.add_row(
          {resource_text(doubling), "", "", doubling.reason.substr(0, doubling.reason.find('\n'))});
    }
  }
  const bool any = std::ranges::any_of(
      finding->doublings, [](const Doubling& doubling) { return doubling.reached.has_value(); });
  return fmt::format(
      "\nSearched again with one resource doubled, at the same price per access:\n{}{}",
      table.render(2),
      any ? headline(*finding, "cycles", &Reached::cycles) +
                headline(*finding, "energy", &Reached::energy_pj)
          : "");
}

Json finding_json(const Finding& finding) {
  Json json;
  add_reached(finding.base, json["base"]);
  json["best_for_energy"] = index_of(finding, finding.best_for(&Reached::energy_pj));
  json["best_for_cycles"] = index_of(finding, finding.best_for(&Reached::cycles));
  Json& doublings = json["doublings"] = Json::array();
  for (const Doubling& doubling : finding.doublings) {
    Json& entry = doublings.emplace_back();
    entry["resource"] = doubling.resource;
    entry["level"] = doubling.level;
    if (doubling.reached) {
      add_reached(*doubling.reached, entry);
    } else {
      entry["reason"] = doubling.reason;
    }
  }
  return json;
}

}  // namespace tilewright
