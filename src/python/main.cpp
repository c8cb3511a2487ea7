// The only source file that includes nanobind.

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <future>

#include "python/call.h"
#include "report/text/text.h"

namespace nb = nanobind;

namespace tilewright::python {
namespace {

// Paths and names need not be UTF-8, so all text crosses as bytes.
std::string_view view_of(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

std::string text_of(nb::handle object) { return std::string(view_of(object)); }

std::vector<std::string> texts_of(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle item : list) texts.push_back(text_of(item));
  return texts;
}

nb::str message(std::string_view text) { return nb::str(printable_lines(text).c_str()); }

// `request` keeps the held bytes alive.
void read_request(nb::handle request, Call& call) {
  const auto items = [&](const char* name) { return nb::cast<nb::dict>(request.attr(name)); };
  call.sources.workloads = texts_of(request.attr("workloads"));
  call.sources.architectures = texts_of(request.attr("chips"));
  call.sources.mappings = texts_of(request.attr("mappings"));
  call.layers = texts_of(request.attr("layers"));
  for (const auto [name, bytes] : items("held")) call.sources.held[text_of(name)] = view_of(bytes);
  for (const auto [name, size] : items("dims")) call.dims[text_of(name)] = text_of(size);
  for (const auto [name, shape] : items("shapes")) call.shapes[text_of(name)] = texts_of(shape);
  for (const auto [role, share] : items("densities"))
    call.densities[text_of(role)] = text_of(share);
  for (const auto [name, value] : items("options")) call.options[text_of(name)] = text_of(value);
}

// Python runs a signal's handler only when asked, so the work takes another thread while this one
// asks. What the handler raises, KeyboardInterrupt as a rule, stops the work and is returned. So
// does what `poll` raises.
std::exception_ptr wait_for(const std::future<Output>& work, nb::handle poll, Call& call) {
  const auto finishes_soon = [&] {
    const nb::gil_scoped_release released;
    return work.wait_for(std::chrono::milliseconds{50}) == std::future_status::ready;
  };
  std::exception_ptr raised;
  while (!finishes_soon()) {
    if (raised) continue;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      poll();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
      call.stop = true;
    }
  }
  return raised;
}

[[noreturn]] void raise_as(const char* type, const Error& error) {
  const nb::object kind = nb::module_::import_("tilewright._errors").attr(type);
  const nb::object exception =
      kind(message(error.what()), message(error.where().file), error.where().line);
  PyErr_SetObject(kind.ptr(), exception.ptr());
  throw nb::python_error();
}

// Fills `output` and `notices` as far as the work gets, also when it raises.
void run(const char* command, nb::handle request, nb::dict output, nb::list notices) {
  Call call;
  read_request(request, call);
  const nb::object poll = request.attr("poll");
  std::future<Output> work =
      std::async(std::launch::async, [&] { return run_command(command, call); });
  const std::exception_ptr raised = wait_for(work, poll, call);
  for (const std::string& notice : call.notices) notices.append(message(notice));
  try {
    for (const auto& [kind, text] : work.get()) {
      output[kind.c_str()] = nb::bytes(text.data(), text.size());
    }
  } catch (const Error& error) {
    const bool infeasible = dynamic_cast<const Infeasible*>(&error) != nullptr;
    if (!raised) raise_as(infeasible ? "Infeasible" : "BadInput", error);
  } catch (const std::exception&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
}

}  // namespace
}  // namespace tilewright::python

NB_MODULE(_core, module) {
  module.attr("version") = TILEWRIGHT_VERSION;
  module.def("run", tilewright::python::run);
}
