#include <nanobind/nanobind.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <future>

#include "cli/program.h"
#include "io/text/file.h"
#include "io/text/printable.h"
#include "io/text/run_files.h"
#include "python/commands.h"
#include "python/document_json.h"
#include "python/document_yaml.h"
#include "report/html/html.h"

namespace nb = nanobind;

namespace tilewright::python {
namespace {

// Paths and names need not be UTF-8, so all text crosses as bytes.
std::string_view view_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

std::string text_of(nb::handle object) { return std::string(view_of(object)); }

nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

// What `write` gives, while other threads of Python run.
template <class Write>
nb::bytes written(const Write& write) {
  std::string text;
  {
    const nb::gil_scoped_release released;
    text = write();
  }
  return bytes_of(text);
}

nb::str message(std::string_view text) { return nb::str(printable_lines(text).c_str()); }

// Takes a request's options from the keywords of a Python call. That keeps the held bytes alive.
class Keywords final : public Options {
 public:
  explicit Keywords(nb::handle call)
      : values_(nb::cast<nb::dict>(call.attr("keywords"))),
        held_(nb::cast<nb::dict>(call.attr("held"))) {}

  void add_switch(const Option& option, bool& target) override {
    with_value(option, [&](nb::handle value) {
      target = view_of(value) != "0" && view_of(value) != "False";
    });
  }

  void add(const Option& option, const Take& take) override {
    with_value(option, [&](nb::handle value) {
      if (!nb::isinstance<nb::list>(value)) return take(text_of(value));
      for (const nb::handle item : value) take(text_of(item));
    });
  }

  void add_by_name(const Option& option, const std::string& /*example*/,
                   const TakeNamed& take) override {
    with_value(option, [&](nb::handle named) {
      for (const auto [name, value] : nb::cast<nb::dict>(named))
        take(text_of(name), text_of(value));
    });
  }

  void add_held(std::map<std::string, std::string_view>& held) override {
    for (const auto [name, bytes] : held_) held[text_of(name)] = view_of(bytes);
  }

 private:
  template <class Read>
  void with_value(const Option& option, Read read) const {
    std::string keyword = option.keyword;
    if (keyword.empty()) {
      const std::size_t dashes = option.names.rfind("--");
      keyword = option.names.substr(dashes == std::string::npos ? 0 : dashes + 2);
      std::ranges::transform(keyword, keyword.begin(),
                             [](char c) { return c == '-' ? '_' : std::tolower(c); });
    }
    if (!values_.contains(keyword.c_str())) return;
    try {
      read(values_[keyword.c_str()]);
    } catch (const BadInput& error) {
      throw BadInput({}, keyword + ": " + error.cause(), error.remedy());
    }
  }

  nb::dict values_;
  nb::dict held_;
};

// Python runs a signal's handler only when asked, so the work takes another thread while this one
// asks. What the handler raises, KeyboardInterrupt as a rule, stops the work and is returned. So
// does what `poll` raises.
template <class Value>
std::exception_ptr wait_for(const std::future<Value>& work, nb::handle poll,
                            std::atomic<bool>& stop) {
  const auto finishes_soon = [&] {
    const nb::gil_scoped_release released;
    const std::future_status status = work.wait_for(std::chrono::milliseconds{50});
    if (status == std::future_status::deferred) work.wait();
    return status != std::future_status::timeout;
  };
  std::exception_ptr raised;
  while (!finishes_soon()) {
    if (raised) continue;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (poll.is_valid()) poll();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
      stop = true;
    }
  }
  return raised;
}

// Fills the call's `output` and `notices` as far as the work gets, also when it raises.
void run_command(const char* command, nb::handle call) {
  Keywords keywords(call);
  const Work work = prepare(command, keywords);
  std::atomic<bool> stop = false;
  Session session{.stop = &stop};
  const nb::object cluster = call.attr("cluster");
  const nb::object progress = call.attr("progress");
  if (!cluster.is_none()) {
    session.cluster = [&](const RemoteSweep& sweep) {
      const nb::gil_scoped_acquire acquired;
      cluster(sweep);
    };
  }
  if (!progress.is_none()) {
    session.on_progress = [&](std::string_view state, std::string_view /*on_stop*/) {
      const nb::gil_scoped_acquire acquired;
      progress(message(state));
    };
  }
  // A new thread's heap grows page by page, so work that cannot be stopped stays on this one.
  const std::launch launch = ignores_stop(command) ? std::launch::deferred : std::launch::async;
  std::future<Output> done = std::async(launch, work, std::ref(session));
  const std::exception_ptr raised = wait_for(done, {}, stop);
  auto notices = nb::cast<nb::list>(call.attr("notices"));
  for (const std::string& notice : session.notices) notices.append(message(notice));
  try {
    auto output = nb::cast<nb::dict>(call.attr("output").attr("texts"));
    for (const auto& [kind, text] : done.get())
      output[kind.c_str()] = nb::cast(text, nb::rv_policy::copy);
  } catch (const std::exception&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
}

nb::bytes assess(nb::handle setup, nb::handle task, nb::handle poll) {
  std::atomic<bool> stop = false;
  std::future<std::string> reply =
      std::async(std::launch::async, answer_task, text_of(setup), text_of(task), &stop);
  if (const std::exception_ptr raised = wait_for(reply, poll, stop)) std::rethrow_exception(raised);
  return bytes_of(reply.get());
}

nb::bytes draw(nb::handle json) {
  const Streamed document = [text = view_of(json)](const ByteSink& write) { write(text); };
  return written(
      [&] { return gathered([&](const ByteSink& write) { write_html(document, write); }); });
}

void save(nb::handle path, nb::handle content, nb::handle inputs) {
  const RunFiles files;
  for (const nb::handle input : inputs) note_input(text_of(input));
  const std::string name = text_of(path);
  const std::string_view bytes = view_of(content);
  const nb::gil_scoped_release released;
  reserve_outputs({name});
  write_file(name, bytes);
}

// The command's user wants the cause of a failure, and no traceback.
int run_program(nb::handle arguments, nb::handle dask) {
  std::vector<const char*> words{"tilewright"};
  for (const nb::handle word : arguments) words.push_back(view_of(word).data());
  const auto cluster = [&](const std::string& address, const RemoteSweep& sweep) {
    try {
      dask(message(address), sweep);
    } catch (const nb::python_error& error) {
      const std::string cause = nb::str(error.value()).c_str();
      throw std::runtime_error(cause.empty() ? nb::type_name(error.type()).c_str() : cause);
    }
  };
  return cli::run_program(static_cast<int>(words.size()), words.data(), cluster);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const bool infeasible = dynamic_cast<const Infeasible*>(&error) != nullptr;
    const nb::object kind =
        nb::module_::import_("tilewright._errors").attr(infeasible ? "Infeasible" : "BadInput");
    const nb::object exception =
        kind(message(error.what()), message(error.where().file), error.where().line);
    PyErr_SetObject(kind.ptr(), exception.ptr());
  }
}

void bind(nb::module_& module) {
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // Python need not free a user's results before it exits.
  nb::class_<Text>(module, "Text").def("write", [](const Text& text) {
    return written(text.write);
  });
  nb::class_<RemoteSweep>(module, "Sweep")
      .def("setup", [](const RemoteSweep& sweep) { return bytes_of(sweep.setup); })
      .def("next_task",
           [](const RemoteSweep& sweep) { return bytes_of(sweep.next_task().value_or("")); })
      .def("finish",
           [](const RemoteSweep& sweep, nb::handle reply) { sweep.finish(text_of(reply)); })
      .def("goes_on", [](const RemoteSweep& sweep) { return sweep.goes_on(); });
  module.attr("version") = TILEWRIGHT_VERSION;
  module.def("run", run_command);
  module.def("assess", assess);
  module.def("draw", draw);
  module.def("document_json", [](nb::handle file) {
    return written([text = view_of(file)] { return document_json(text); });
  });
  module.def("document_yaml", [](nb::handle document, nb::handle plain, nb::handle spell) {
    return bytes_of(document_yaml(document, plain, spell));
  });
  module.def("save", save);
  module.def("run_program", run_program);
}

}  // namespace
}  // namespace tilewright::python

NB_MODULE(_core, module) { tilewright::python::bind(module); }
