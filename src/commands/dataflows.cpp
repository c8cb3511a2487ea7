#include "commands/dataflows.h"

namespace tilewright {

DataflowStudy study_dataflows(const Job& job, const Selection& selection, int per_axis,
                              const MapOptions& options, Notices& notices) {
  Result posed = pose_problems(job, selection);
  const std::vector<LayerDirective> directives = read_directives(job, posed, notices);
  std::vector<MapRequest> requests;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    requests.push_back(
        {posed.distinct[i].problem, posed.chip.constraints & directives[i].constraints});
  }
  DataflowStudy study{posed.network, posed.chip.name, options.objective, std::move(posed.layers),
                      rank_dataflows(requests, per_axis, options)};
  Misfits misfits;
  for (const NamedLayer& layer : study.layers) {
    if (const auto& failure = study.distinct[layer.distinct].failure) misfits.add(failure->error);
  }
  misfits.throw_if_any();
  return study;
}

}  // namespace tilewright
