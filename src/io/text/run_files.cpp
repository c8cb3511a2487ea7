#include "io/text/run_files.h"

#include <filesystem>
#include <utility>

#include "core/base/error.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

thread_local RunFiles* current = nullptr;

// Empty if that cannot be told.
fs::path real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

// Hard links have their file in common, and outputs that do not exist yet their real path.
bool same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  if (fs::exists(a, ignored)) return fs::equivalent(a, b, ignored);
  const fs::path target = real_path(a);
  return !target.empty() && target == real_path(b);
}

template <class Paths>
void require_other(const std::string& path, const Paths& taken) {
  for (const std::string& other : taken) {
    if (!same_file(path, other)) continue;
    throw BadInput({path}, "this run already reads or writes that file",
                   "give the output another name");
  }
}

}  // namespace

RunFiles::RunFiles() : hidden_(std::exchange(current, this)) {}

RunFiles::~RunFiles() { current = hidden_; }

void note_input(const std::string& path) {
  if (current == nullptr) return;
  require_other(path, current->outputs_);
  std::error_code ignored;
  current->inputs_.insert(fs::absolute(path, ignored));
}

void reserve_outputs(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (path.empty() || fs::is_other(path, ignored)) continue;  // A device or a pipe.
    if (fs::is_directory(path, ignored)) {
      throw BadInput({path}, "cannot write it: it is a folder", "");
    }
    const fs::path target = real_path(path);
    if (!target.empty() && !fs::is_directory(target.parent_path(), ignored)) {
      throw BadInput({path}, "cannot write it: its folder does not exist", "");
    }
    if (current == nullptr) continue;
    require_other(path, current->inputs_);
    require_other(path, current->outputs_);
    current->outputs_.push_back(path);
  }
}

}  // namespace tilewright
