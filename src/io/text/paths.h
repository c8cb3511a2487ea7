#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

namespace tilewright {

// The path that `file` means by `name`, which starts from its folder. One that was typed on Windows
// has backslashes.
inline std::string path_beside(const std::string& file, std::string name) {
  const std::filesystem::path folder = std::filesystem::path{file}.parent_path();
  std::error_code ignored;
  if (!std::filesystem::exists(folder / name, ignored)) std::ranges::replace(name, '\\', '/');
  return folder / name;
}

}  // namespace tilewright
