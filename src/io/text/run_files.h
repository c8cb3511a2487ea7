#pragma once

#include <set>
#include <string>
#include <vector>

// Keeps a run from writing over a file that it reads. Every reader goes through io/text/file.h,
// which reports here, so files that other files name are covered too.
namespace tilewright {

// The files of the run that this thread does while it lives. A newer one hides an older one.
// Without any, nothing is noted or refused for having been read.
class RunFiles {
 public:
  RunFiles();
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;
  ~RunFiles();

  const std::set<std::string>& inputs() const { return inputs_; }  // As absolute paths.

 private:
  friend void note_input(const std::string& path);
  friend void reserve_outputs(const std::vector<std::string>& paths);

  RunFiles* hidden_;
  std::set<std::string> inputs_;
  std::vector<std::string> outputs_;
};

// Throws BadInput if the file is one of the run's outputs, under any name.
void note_input(const std::string& path);

// Refuses, before any work is done, an output that cannot be written, or that is an input or
// another output. Empty paths are passed over.
void reserve_outputs(const std::vector<std::string>& paths);

}  // namespace tilewright
