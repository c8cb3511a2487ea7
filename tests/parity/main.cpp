// Compares Tilewright's figures with those that other tools gave for the same inputs.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <sstream>

#include "core/base/error.h"
#include "io/text/file.h"
#include "parity/peers.h"
#include "support/shared.h"

namespace tilewright::parity {
namespace {

constexpr int kBadInput = 2;
constexpr int kSkipped = 77;

std::vector<Json> read_records(const std::string& path) {
  std::istringstream text(read_file(path));
  std::vector<Json> records;
  while (!(text >> std::ws).eof()) {
    Json value;
    text >> value;
    if (!value.is_array()) value = Json::array({value});
    records.insert(records.end(), value.begin(), value.end());
  }
  if (records.empty()) throw BadInput({path}, "the file has no case", "name another");
  return records;
}

int run(const std::string& path, const std::filesystem::path& shared) {
  Session session(shared);
  int number = 0;
  for (const Json& record : read_records(path)) {
    ++number;
    const auto runs = [&](const auto& format) { return format(record, session); };
    if (record.is_object() && std::ranges::any_of(kFormats, runs)) continue;
    session.run(fmt::format("record {}", number),
                [](Check& check) { check.fail("it is in no known format"); });
  }
  return session.finish() ? 0 : 1;
}

}  // namespace
}  // namespace tilewright::parity

int main(int argc, char** argv) {
  using namespace tilewright::parity;
  CLI::App app{"Compares Tilewright's figures with a peer's."};
  std::string path;
  std::filesystem::path shared = tilewright::testing::shared_folder();
  bool reference = false;
  app.add_option("file", path, "Cases, as JSON or JSON Lines")->required();
  app.add_option("--shared", shared, "The folder under which the cases name their inputs");
  app.add_flag("--reference", reference,
               "Look for the file in that folder's reference/, and skip if the folder is absent");
  try {
    app.parse(argc, argv);
    if (reference && !std::filesystem::exists(shared)) {
      fmt::print("skipped: needs {}\n", shared.string());
      return kSkipped;
    }
    return run(reference ? (shared / "reference" / path).string() : path, shared);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return kBadInput;
  }
}
