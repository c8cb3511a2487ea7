#include "commands/explore_cluster.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>
#include <mutex>

#include "commands/explore_sweep.h"

namespace tilewright {
namespace {

// Never blocks for longer than a heartbeat, so that a sweep can stop whatever the relay does.
class Lines {
 public:
  explicit Lines(int socket) : socket_(socket) {}

  void send(const std::string& line) { out_ += line + '\n'; }

  // Sends what it can, and returns the whole lines that have come.
  std::vector<std::string> exchange() {
    pollfd ready{socket_, static_cast<short>(out_.empty() ? POLLIN : POLLIN | POLLOUT)};
    if (poll(&ready, 1, kSweepHeartbeat.count()) <= 0) return {};
    if ((ready.revents & POLLOUT) != 0) {
      const ssize_t sent = ::send(socket_, out_.data(), out_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) out_.erase(0, sent);
    }
    if ((ready.revents & ~POLLOUT) != 0) receive();
    std::vector<std::string> lines;
    for (std::size_t end = in_.find('\n'); end != std::string::npos; end = in_.find('\n')) {
      lines.push_back(in_.substr(0, end));
      in_.erase(0, end + 1);
    }
    return lines;
  }

 private:
  void receive() {
    std::array<char, 4096> buffer{};
    const ssize_t got = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got > 0) {
      in_.append(buffer.data(), got);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw BadInput({}, "the cluster could not finish the sweep",
                     "a sweep with a record goes on from there when it is run again");
    }
  }

  int socket_;
  std::string in_;
  std::string out_;
};

// A worker gets the same setup with every task, and reading it costs as much as a small design.
std::shared_ptr<const explore::Setup> remembered_setup(const std::string& line) {
  static std::mutex mutex;
  static std::string last_line;
  static std::shared_ptr<const explore::Setup> last;
  const std::scoped_lock lock(mutex);
  if (!last || line != last_line) {
    last = std::make_shared<const explore::Setup>(explore::read_setup(line));
    last_line = line;
  }
  return last;
}

}  // namespace

void sweep_on_cluster(Sweep& sweep, const explore::Setup& setup, int socket,
                      const std::function<bool()>& goes_on) {
  Lines relay(socket);
  relay.send(write_setup(setup));
  while (sweep.progress().finished < sweep.progress().designs && goes_on()) {
    for (const std::string& line : relay.exchange()) {
      if (line.empty()) {
        const auto task = sweep.next_task();
        relay.send(task ? write_task(*task) : "");
      } else {
        const explore::Reply reply = explore::read_reply(line);
        sweep.finish(reply.id, reply.outcome);
      }
    }
  }
}

std::string answer_task(const std::string& setup, const std::string& task,
                        const std::atomic<bool>* stop) {
  const auto known = remembered_setup(setup);
  const auto [id, candidate, rivals] = explore::read_task(task);
  const auto outcome = assess(candidate, known->workloads, known->method, rivals, stop);
  return outcome ? explore::write_reply({id, *outcome}) : "";
}

}  // namespace tilewright
