#include "cli/relay.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "core/base/error.h"

namespace tilewright::cli {
namespace {

std::string find_python() {
  std::error_code ignored;
  const auto beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "python3";
  return beside.is_absolute() && std::filesystem::exists(beside, ignored) ? beside : "python3";
}

[[noreturn]] void refuse(int error) {
  throw BadInput({},
                 "cannot start Python for --scheduler: " + std::generic_category().message(error),
                 "use the command that \"pip install 'tilewright[dask]'\" gives");
}

}  // namespace

Relay::Relay(const std::string& address) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) refuse(errno);
  // -P keeps the working folder off Python's path.
  std::array<std::string, 5> words{find_python(), "-P", "-m", "tilewright._relay", address};
  std::array<char*, 6> arguments{};
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // In a group of its own, so that Ctrl-C reaches the sweep alone.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawnp(&child_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (error == 0) return;
  close(socket_);
  refuse(error);
}

// The scheduler drops the tasks of a client that has gone.
Relay::~Relay() {
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
  close(socket_);
}

}  // namespace tilewright::cli
