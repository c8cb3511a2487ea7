// The only source file that includes CLI11.

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/command.h"
#include "cli/console.h"
#include "io/text/yaml.h"

namespace tilewright::cli {
namespace {

constexpr const char* kSummary = "Costs, maps and plans neural networks on accelerators.";
constexpr const char* kFooter = "Exit status: 0 done, 1 no feasible answer, 2 bad input or usage.";

const CommandEntry* find_entry(const std::vector<CommandEntry>& entries, const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : entries) {
    if (entry.name == name) return &entry;
    names.emplace_back(entry.name);
  }
  if (name.starts_with('-')) return nullptr;
  throw BadInput({}, fmt::format("there is no command '{}'", name), suggest(name, names));
}

// A flag may be misspelt, or called after its value: --chip for "--arch CHIP".
std::string flag_meant(const CLI::App& app, const std::string& flag) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      if (same_word(option->get_type_name(), flag.substr(2))) {
        return fmt::format("did you mean '--{}'?", name);
      }
      known.push_back("--" + name);
    }
  }
  return suggest(flag, known);
}

// A misspelt flag also leaves a required one missing, so this comes before any other complaint.
void refuse_unknown_flag(const CLI::App& app) {
  for (const std::string& extra : app.remaining()) {
    if (!extra.starts_with("--") || extra == "--") continue;
    const std::string flag = extra.substr(0, extra.find('='));
    throw BadInput({}, fmt::format("'{}' has no flag '{}'", app.get_name(), flag),
                   flag_meant(app, flag));
  }
}

// False when it printed the help or the version.
bool parse(CLI::App& app, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
    return true;
  } catch (const CLI::CallForHelp&) {
    print_result(app.help());
  } catch (const CLI::CallForVersion& version) {
    print_result(fmt::format("{}\n", version.what()));
  } catch (const CLI::ParseError& error) {
    refuse_unknown_flag(app);
    throw BadInput({}, error.what(), fmt::format("see '{} --help'", app.get_name()));
  }
  return false;
}

class Flags final : public Options {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void add_switch(const Option& flag, bool& target) override {
    command_.add_flag_callback(
        flag.names, [&target] { target = true; }, flag.help);
  }

  // A tensor's name may hold '=', and its value does not.
  void add_by_name(const Option& flag, const std::string& example, const TakeNamed& take) override {
    Option repeated = flag;
    repeated.repeats = true;
    add(repeated, [=](const std::string& text) {
      const std::size_t sign = text.rfind('=');
      if (sign == 0 || sign == std::string::npos) {
        throw BadInput({}, fmt::format("'{}' is not a name and a value", text),
                       "follow the form " + example);
      }
      take(text.substr(0, sign), text.substr(sign + 1));
    });
  }

  void add(const Option& flag, const Take& take) override {
    const auto take_all = [take, names = flag.names](const CLI::results_t& values) {
      try {
        for (const std::string& value : values) {
          if (value.empty()) throw BadInput({}, "the value is empty", "");
          take(value);
        }
      } catch (const BadInput& error) {
        throw BadInput({}, fmt::format("{}: {}", names, error.cause()), error.remedy());
      }
      return true;
    };
    CLI::Option* option = command_.add_option(flag.names, CLI::callback_t{take_all}, flag.help);
    option->type_name(flag.value)->required(flag.required);
    if (!flag.repeats) return;
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    // A repeated flag takes one value each time, so that it cannot swallow the workload.
    if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
  }

 private:
  CLI::App& command_;
};

}  // namespace

std::unique_ptr<Command> parse_command_line(const std::vector<CommandEntry>& entries, int argc,
                                            const char* const* argv) {
  const CommandEntry* chosen = argc > 1 ? find_entry(entries, argv[1]) : nullptr;
  if (chosen != nullptr) {
    CLI::App app{chosen->summary, fmt::format("tilewright {}", chosen->name)};
    app.get_formatter()->column_width(36);
    std::unique_ptr<Command> command = chosen->make();
    Flags flags{app};
    command->declare(flags);
    return parse(app, argc - 1, argv + 1) ? std::move(command) : nullptr;
  }
  CLI::App app{kSummary, "tilewright"};
  app.footer(kFooter);
  app.set_version_flag("--version", "tilewright " TILEWRIGHT_VERSION);
  for (const CommandEntry& entry : entries) app.add_subcommand(entry.name, entry.summary);
  if (!parse(app, argc, argv)) return nullptr;
  throw BadInput({}, "name a command first\n\n" + app.help(), "");
}

}  // namespace tilewright::cli
