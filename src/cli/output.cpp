#include "cli/output.h"

#include "cli/interrupt.h"
#include "io/text/file.h"
#include "report/html/html.h"

namespace tilewright::cli {

void save(const std::string& path, const MakeText& make) {
  if (path.empty()) return;
  const std::string text = make();
  const WritingFiles writing;
  write_file(path, text);
}

void Output::declare(Options& flags) {
  flags.add_switch({"--json", "", "Print JSON in place of the table"}, json);
  flags.add_text({"--csv", "FILE", "Also write the table as CSV"}, csv);
}

void Output::declare_html(Options& flags) {
  flags.add_text({"--html", "FILE", "Also write a report with charts, which works offline"}, html);
}

void Output::show(const MakeText& make_json, const MakeText& make_text) const {
  const std::string document = json || !html.empty() ? make_json() : "";
  save(html, [&] { return to_html(document); });
  print_result(json ? document : make_text());
}

}  // namespace tilewright::cli
