#pragma once

#include <functional>
#include <string>

#include "cli/console.h"
#include "commands/request/options.h"

namespace tilewright::cli {

using MakeText = std::function<std::string()>;

// Writes the file whole, unless the path is empty.
void save(const std::string& path, const MakeText& make);

// The flags that say where a result goes.
struct Output {
  bool json = false;
  std::string csv;
  std::string html;

  void declare(Options& flags);  // --json and --csv.
  void declare_html(Options& flags);

  // Writes the files, and then prints. The options are those of to_json() and to_text().
  template <class Reported, class... More>
  void emit(const Reported& result, const More&... options) const {
    save(csv, [&] { return to_csv(result); });
    show([&] { return to_json(result, options...); }, [&] { return to_text(result, options...); });
  }

  // The same without the CSV file.
  void show(const MakeText& make_json, const MakeText& make_text) const;
};

}  // namespace tilewright::cli
