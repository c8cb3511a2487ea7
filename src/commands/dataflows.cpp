#include "commands/dataflows.h"

namespace tilewright {

DataflowStudy study_dataflows(const Job& job, const Selection& selection, int per_axis,
                              const MapOptions& options, Notices& notices) {
  const Result posed = pose_problems(job, selection);
  const std::vector<LayerDirective> directives = read_directives(job, posed, notices);
  std::vector<MapRequest> requests;
  for (std::size_t i = 0; i < directives.size(); ++i) {
    requests.push_back(
        {posed.layers[i].problem, posed.chip.constraints & directives[i].constraints});
  }
  DataflowStudy study{posed.network, posed.chip.name, options.objective,
                      rank_dataflows(requests, per_axis, options)};
  Misfits misfits;
  for (const LayerDataflows& layer : study.layers) {
    if (layer.failure) misfits.add(layer.failure->error);
  }
  misfits.throw_if_any();
  return study;
}

}  // namespace tilewright
