#include "io/text/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "core/base/count.h"
#include "core/base/error.h"
#include "io/text/run_files.h"

namespace tilewright {
namespace {

[[noreturn]] void refuse(const std::string& path, const char* action) {
  throw BadInput(
      {path}, fmt::format("cannot {} it: {}", action, std::generic_category().message(errno)), "");
}

int open_file(const std::string& path, int flags) {
  return open(path.c_str(), flags | O_CLOEXEC, 0666);
}

// An open file. Errors name `shown`, which is the path that the user gave.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, std::string shown)
      : Descriptor(open_file(path, flags), flags == O_RDONLY ? "read" : "write", std::move(shown)) {
  }
  Descriptor(int id, const char* action, std::string shown) : shown_(std::move(shown)), id_(id) {
    if (id_ < 0) refuse(shown_, action);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(id_); }

  int id() const { return id_; }

  // 0 for a pipe or a device.
  std::size_t size() const {
    struct stat status {};
    return fstat(id_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  }

  std::string read_all(std::size_t limit) const {
    const std::size_t expected = size();
    std::string bytes;
    std::array<char, 1 << 16> block;
    while (std::max(expected, bytes.size()) <= limit) {
      bytes.reserve(expected);
      const ssize_t got = read(id_, block.data(), block.size());
      if (got == 0) return bytes;
      if (got < 0 && errno != EINTR) refuse(shown_, "read");
      if (got > 0) bytes.append(block.data(), got);
    }
    throw BadInput({shown_}, "the file is too large",
                   fmt::format("the limit is {}; check that it is the file that you mean",
                               format_bits(static_cast<Count>(limit) * 8)));
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t put = write(id_, bytes.data(), bytes.size());
      if (put < 0 && errno != EINTR) refuse(shown_, "write");
      if (put > 0) bytes.remove_prefix(put);
    }
  }

  void fill(const std::function<void(const ByteSink&)>& produce) const {
    std::string pending;
    produce([&](std::string_view piece) {
      if (pending.size() + piece.size() < (1 << 16)) {
        pending += piece;
        return;
      }
      write_all(pending);
      write_all(piece);
      pending.clear();
    });
    write_all(pending);
  }

 private:
  std::string shown_;
  int id_;
};

// A file in the folder of `draft` that goes away with the process, however that ends.
int open_nameless(const std::string& draft) {
  const std::string folder = std::filesystem::absolute(draft).parent_path();
  if (const int id = open_file(folder, O_RDWR | O_TMPFILE); id >= 0) return id;
  const int id = open_file(draft, O_RDWR | O_CREAT | O_EXCL);  // NFS has no O_TMPFILE.
  if (id >= 0) unlink(draft.c_str());
  return id;
}

// Only a file from O_TMPFILE can be given a name. Another is copied.
void give_name(const Descriptor& file, const std::string& draft, const std::string& shown) {
  if (fsync(file.id()) != 0) refuse(shown, "write");
  const std::string own = fmt::format("/proc/self/fd/{}", file.id());
  if (linkat(AT_FDCWD, own.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
  const Descriptor copy{draft, O_WRONLY | O_CREAT | O_EXCL, shown};
  const std::size_t size = file.size();
  for (off_t done = 0; std::cmp_less(done, size);) {
    if (sendfile(copy.id(), file.id(), &done, size - done) <= 0) refuse(shown, "write");
  }
  if (fsync(copy.id()) != 0) refuse(shown, "write");
}

}  // namespace

std::string read_file(const std::string& path, std::size_t limit) {
  note_input(path);
  return Descriptor{path, O_RDONLY, path}.read_all(limit);
}

MappedFile::MappedFile(const std::string& path) {
  note_input(path);
  const Descriptor file{path, O_RDONLY, path};
  const std::size_t size = file.size();
  if (size == 0) {
    copy_ = file.read_all(kMaxReadBytes);
    return;
  }
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.id(), 0);
  if (start == MAP_FAILED && errno == ENOMEM) {
    throw BadInput({path},
                   fmt::format("the file is too large: its {} do not fit the address space",
                               format_bits(static_cast<Count>(size) * 8)),
                   "only a model may be this large; for one, raise 'ulimit -v'");
  }
  if (start == MAP_FAILED) refuse(path, "read");
  mapped_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

void MappedFile::release_pages() const {
  if (!mapped_.empty()) madvise(const_cast<char*>(mapped_.data()), mapped_.size(), MADV_DONTNEED);
}

void write_file(const std::string& path, std::string_view bytes) {
  stream_file(path, [bytes](const ByteSink& write) { write(bytes); });
}

void stream_file(const std::string& path, const std::function<void(const ByteSink&)>& produce) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return Descriptor{path, O_WRONLY, path}.fill(produce);
  if (exists && access(path.c_str(), W_OK) != 0) refuse(path, "write");
  // A symbolic link stays one, and the draft is on its target's file system.
  const std::string target = exists ? std::filesystem::canonical(path).string() : path;
  const std::string draft = fmt::format("{}.{:08x}.tmp", target, std::random_device{}());
  const Descriptor file{open_nameless(draft), "write", path};
  file.fill(produce);
  try {
    give_name(file, draft, path);
    if ((exists && chmod(draft.c_str(), old.st_mode & 07777) != 0) ||
        rename(draft.c_str(), target.c_str()) != 0) {
      refuse(path, "write");
    }
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

std::string path_beside(const std::string& file, std::string name) {
  const std::filesystem::path folder = std::filesystem::path{file}.parent_path();
  std::error_code ignored;
  if (!std::filesystem::exists(folder / name, ignored)) std::ranges::replace(name, '\\', '/');
  return folder / name;
}

}  // namespace tilewright
