#include "commands/as_asked.h"

namespace tilewright {

Result map_as_asked(const Job& job, const Selection& selection, const MapOptions& options,
                    std::optional<double> deadline, bool finding, Notices& notices,
                    const DoublingProgress& progress) {
  if (finding) return map_with_finding(job, selection, options, notices, progress, deadline);
  if (deadline) return map_job_within(job, selection, options, *deadline, notices);
  return map_job(job, selection, options, notices);
}

ScheduleResult schedule_as_asked(const Job& job, const schedule::ScheduleOptions& options,
                                 bool finding, Notices& notices, const DoublingProgress& progress) {
  return finding ? schedule_with_finding(job, options, notices, progress)
                 : schedule_job(job, options, notices);
}

}  // namespace tilewright
