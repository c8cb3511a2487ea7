#include "commands/evaluate.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/job/review.h"
#include "schedule/graph/footprint.h"

namespace tilewright {
namespace {

constexpr std::size_t kMostNamesShown = 10;

std::string list_layers(std::vector<std::string> names) {
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNamesShown));
  return fmt::format("layer{} '{}'{}", count == 1 ? "" : "s", fmt::join(names, "', '"),
                     count > names.size() ? fmt::format(" and {} more", count - names.size()) : "");
}

void require_complete(const Job& job, const Result& result,
                      const std::vector<LayerDirective>& directives) {
  std::vector<std::string> faults;
  std::vector<std::string> absent;
  for (const NamedLayer& layer : result.layers) {
    const LayerDirective& directive = directives[layer.distinct];
    const std::string& name = layer.name;
    if (directive.mapping) continue;
    if (directive.open.empty()) {
      absent.push_back(name);
    } else {
      faults.push_back(located(
          own_directive(job, result, layer).constraints.where,
          fmt::format("the mapping of layer '{}' is not complete: {}", name, directive.open)));
    }
  }
  if (const std::size_t count = faults.size(); count > kMostNamesShown) {
    faults.resize(kMostNamesShown);
    faults.push_back(fmt::format("and {} more", count - kMostNamesShown));
  }
  if (!absent.empty()) faults.push_back("no mapping is given for " + list_layers(absent));
  if (faults.empty()) return;
  throw BadInput({}, fmt::to_string(fmt::join(faults, "\n")),
                 "give each layer a nest with all its loops, let 'map --mapping' search what is "
                 "open, or choose layers with --layer");
}

}  // namespace

Result evaluate_job(const Job& job, const Selection& selection, Notices& notices) {
  Result result = pose_problems(job, selection);
  const std::vector<LayerDirective> directives = read_directives(job, result, notices);
  require_complete(job, result, directives);
  Misfits misfits;
  misfits.attempt_each(job, directives, result,
                       [&](const LayerDirective& given, LayerResult& layer) {
                         take_nest(result.chip, given, layer);
                       });
  misfits.throw_if_any();
  if (selection.empty()) require_room(job.network, result.chip);
  review(job, result, notices);
  return result;
}

}  // namespace tilewright
