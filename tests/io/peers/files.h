#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "io/job.h"
#include "io/text/file.h"
#include "support/refusal.h"

namespace tilewright {

// Loads jobs from texts, which it keeps in a folder of its own.
class PeerFiles : public ::testing::Test {
 protected:
  PeerFiles() { std::filesystem::create_directories(folder_); }
  ~PeerFiles() override { std::filesystem::remove_all(folder_); }

  std::string file(const std::string& text, std::string name = "") {
    if (name.empty()) name = "file" + std::to_string(files_++);
    write_file(folder_ / name, text);
    return folder_ / name;
  }

  Job load(const JobSources& sources) { return load_job(sources, {}, notices); }

  std::string error_of(const JobSources& sources) {
    return testing::refusal([&] {
      const Job job = load(sources);
      if (job.chip && !sources.workloads.empty()) job.directive_for(problem_of(job), notices);
    });
  }

  static Problem problem_of(const Job& job) {
    return make_problem(*layers_of(job.network).at(0), job.chip.value());
  }

  static std::string with(std::string text, const std::string& old, const std::string& fresh) {
    return text.replace(text.find(old), old.size(), fresh);
  }

  Notices notices;

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() /
                                  ("tilewright-peer-files-" + std::to_string(getpid()));
  int files_ = 0;
};

}  // namespace tilewright
