#include "cli/command_test.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include "io/text/file.h"

namespace tilewright::testing {

namespace fs = std::filesystem;

CommandTest::CommandTest() {
  std::string pattern = fs::temp_directory_path() / "tilewright-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  root_ = pattern;
  folder_ = root_ / "work";
  fs::create_directory(folder_);
}

CommandTest::~CommandTest() { fs::remove_all(root_); }

void CommandTest::write(const std::string& name, const std::string& bytes) const {
  write_file(folder_ / name, bytes);
}

std::string CommandTest::read(const std::string& name) const { return read_file(folder_ / name); }

std::vector<std::string> CommandTest::files() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void CommandTest::copy_from(const fs::path& source) const {
  for (const auto& entry : fs::directory_iterator(source)) {
    if (entry.is_regular_file()) write(entry.path().filename(), read_file(entry.path()));
  }
}

pid_t CommandTest::start(const std::string& arguments, const std::string& before) const {
  write("../err", "");
  std::string script =
      fmt::format("cd '{}' || exit 99\n{}\nexec '{}' </dev/null >../out 2>../err {}",
                  folder_.string(), before, TILEWRIGHT_COMMAND, arguments);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> argv{shell.data(), flag.data(), script.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) != 0) {
    throw std::runtime_error("cannot start " + script);
  }
  return child;
}

Outcome CommandTest::finish(pid_t child) const {
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("../out"),
          standard_error()};
}

std::string CommandTest::standard_error() const { return read("../err"); }

Json CommandTest::json(const std::string& arguments) const {
  const Outcome outcome = run(arguments + " --json");
  if (outcome.status != 0) {
    throw std::runtime_error(
        fmt::format("{}: exit {}\n{}", arguments, outcome.status, outcome.err));
  }
  return Json::parse(outcome.out);
}

void CommandTest::expect_refusal(const std::string& arguments, int status,
                                 const std::vector<std::string>& parts) const {
  SCOPED_TRACE(arguments);
  const Outcome outcome = run(arguments);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, ::testing::HasSubstr(part));
}

Json level_of(const Json& result, const std::string& memory) {
  for (const Json& level : result.at("layers").at(0).at("levels")) {
    if (level.at("name") == memory) return level;
  }
  throw std::runtime_error("no level " + memory);
}

Json without_search(Json result) {
  result["total"].erase("search");
  for (Json& layer : result["layers"]) layer.erase("search");
  return result;
}

}  // namespace tilewright::testing
