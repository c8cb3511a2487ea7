#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace tilewright {

// Everything here throws BadInput, with the path and the system's reason.

inline constexpr std::size_t kMaxReadBytes = std::size_t{256} << 20;

// All of a file or a pipe. One longer than `limit` is refused.
std::string read_file(const std::string& path, std::size_t limit = kMaxReadBytes);

// A file of any size, of which only the pages touched take memory. A pipe is read whole.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return mapped_.empty() ? copy_ : mapped_; }

  // Gives back the pages touched so far. The bytes stay valid, and are mapped again on demand.
  void release_pages() const;

 private:
  std::string_view mapped_;
  std::string copy_;
};

// Writes the whole file or leaves what was there. A device or a pipe is written directly.
void write_file(const std::string& path, std::string_view bytes);

// The same for a file too large for memory, which `produce` hands over piece by piece.
using ByteSink = std::function<void(std::string_view)>;
void stream_file(const std::string& path, const std::function<void(const ByteSink&)>& produce);

// The path that `file` means by `name`, which starts from its folder. One that was typed on Windows
// has backslashes.
std::string path_beside(const std::string& file, std::string name);

}  // namespace tilewright
