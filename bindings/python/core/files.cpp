// `save`, `load`, `Autosave` and `Mount`.
#include <pthread.h>

#include "bindings/python/core/module.hpp"
#include "bindings/python/core/open.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/query/options.hpp"

#if DATAFS_WITH_FUSE
#include "datafs/mount.hpp"
#endif

namespace datafs::python {
namespace {

using File = const std::filesystem::path&;

using Saver = Open<Autosave>;

std::optional<CutShort> uncaught_exception;

Saver open_autosave(const Homed<Dir>& dir, File file, const SaverOptions& given) {
  const AutosaveOptions options = autosave_options_of(given, *dir.home);
  return {dir.home, [&] { return Autosave(dir.held, file, options); }};
}

void define_autosave(py::module_& module) {
  define_saver<Autosave>(module, "Autosave").def(py::init(&open_autosave)).def("fold", &Saver::call<&Autosave::fold>);
  module.def("note_exit", [] { Home::is_exiting = true; });
  module.def("abandon", [](const Homed<Dir>& dir, bool is_interrupted, const py::bytes& message) {
    dir.home->abandon({is_interrupted, message});
  });
  module.def("note_uncaught", [](bool is_interrupted, const py::bytes& message) {
    uncaught_exception = CutShort{is_interrupted, message};
  });
}

#if DATAFS_WITH_FUSE
using Mounted = Open<Mount>;

void define_mount(py::module_& module) {
  py::class_<Mounted>(module, "Mount")
      .def(py::init([](const Homed<Dir>& dir, File folder, bool writable, bool list_forms, bool allow_other) {
        const MountOptions options{.writable = writable, .list_forms = list_forms, .allow_other = allow_other};
        return Mounted(dir.home, [&] { return Mount(dir.held, folder, options); });
      }))
      .def("folder", &Mounted::call<&Mount::folder>)
      .def("is_mounted", [](const Mounted& self) { return self.is_open() && self.call<&Mount::is_mounted>(); })
      .def("unmount", [](Mounted& self) { self.end(&Mount::unmount); });
}
#endif

// After Ctrl-C, Python ends by a signal, so the library's own hook on `exit` would not run. Without an exception, the
// runs are left to that hook, which knows the status.
void end_everything() {
#if DATAFS_WITH_FUSE
  Mounted::end_all(&Mount::unmount);
#endif
  if (uncaught_exception) return Saver::end_all(*uncaught_exception);
  Saver::end_abandoned();
}

// For a process that will leave without `exit`. Returns false if it has lost rows.
bool end_worker() {
  end_everything();
  int unsaved = 0;
  Saver::end_all([&](Autosave& autosave) {
    try {
      autosave.close();
    } catch (const Error& error) {
      Unlocked::warn(error.what());
      ++unsaved;
      autosave.flush();
      --unsaved;
    }
  });
  return unsaved == 0;
}

}  // namespace

void define_files(py::module_& module) {
  pthread_atfork(nullptr, nullptr, [] { ++Home::forks; });
  Py_AtExit(end_everything);
  module.def("end_worker", end_worker);
  define_autosave(module);
#if DATAFS_WITH_FUSE
  define_mount(module);
#endif
  module.def("load", [](File file, const OptionTexts& given) {
    LoadOptions options = parse_options(given).load;
    options.warn = Unlocked::warn;
    return new_home(unlocked([&] { return load(file, options); }));
  });
  module.def("save", [](const Homed<Dir>& dir, File file, bool compress) {
    unlocked([&] { save(dir.held, file, {.compress = compress}); });
  });
  module.def("save_table", [](const Table& table, File file, bool compress) {
    unlocked([&] { save(table, file, {.compress = compress}); });
  });
}

}  // namespace datafs::python
