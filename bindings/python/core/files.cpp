// `save`, `load`, `Autosave` and `Mount`.
#include <pthread.h>

#include "bindings/python/core/home.hpp"
#include "bindings/python/core/module.hpp"
#include "datafs/io/autosave.hpp"
#include "datafs/query/options.hpp"

#if DATAFS_WITH_FUSE
#include "datafs/mount.hpp"
#endif

namespace datafs::python {
namespace {

using File = const std::filesystem::path&;

// An `Autosave` or `Mount`. It also ends when its store is gone, or with the program.
template <class T>
class Open {
 public:
  template <class Make>
  Open(std::shared_ptr<Home> home, Make make)
      : home_(std::move(home)), held_(unlocked([&] { return std::make_shared<T>(make()); })) {
    home_->keep(held_, std::is_same_v<T, Autosave>);
    std::erase_if(all, [](const Entry& one) { return one.open.expired(); });
    all.push_back({held_, home_});
  }

  /// Calls a member of it, without the interpreter's lock.
  template <auto Member>
  auto call() const {
    if (!is_open()) throw py::value_error("it is closed");
    return unlocked([held = held_] { return (*held.*Member)(); });
  }
  /// Ends it by calling `how` with it. If that throws, it stays open.
  template <class How>
  void end(How how) {
    if (!is_open()) return;
    unlocked([&how, held = held_] { std::invoke(how, *held); });
    home_->let_go(std::exchange(held_, nullptr).get());
  }
  bool is_open() const { return held_ != nullptr; }

  /// Ends all that this process has opened, for `Py_AtExit`.
  template <class How>
  static void end_all(How how) {
    for (const Entry& one : all) {
      try {
        const std::shared_ptr<T> open = one.open.lock();
        if (open && one.made_after_forks == Home::forks) std::invoke(how, *open);
      } catch (const std::exception& error) {
        Unlocked::warn(error.what());
      }
    }
  }
  static void end_abandoned() {
    for (const Entry& one : all) {
      if (const std::shared_ptr<Home> home = one.home.lock()) home->end_if_abandoned();
    }
  }

 private:
  struct Entry {
    std::weak_ptr<T> open;
    std::weak_ptr<Home> home;
    int made_after_forks = Home::forks;
  };
  static inline std::vector<Entry> all;
  std::shared_ptr<Home> home_;
  std::shared_ptr<T> held_;
};

using Saver = Open<Autosave>;

std::optional<CutShort> uncaught_exception;

Saver open_autosave(const Homed<Dir>& dir, File file, int if_exists, std::int64_t milliseconds, bool compress,
                    std::uint64_t memory, std::optional<bool> flush_on_signal) {
  const AutosaveOptions options{.if_exists = static_cast<IfExists>(if_exists),
                                .interval = std::chrono::milliseconds(milliseconds),
                                .compress = compress,
                                .memory = memory,
                                .flush_on_signal = flush_on_signal,
                                .write_held_back = std::bind_front(&StepRow::end_after, dir.home->step_row)};
  return {dir.home, [&] { return Autosave(dir.held, file, options); }};
}

void define_autosave(py::module_& module) {
  py::class_<Saver>(module, "Autosave")
      .def(py::init(&open_autosave))
      .def("resumed", &Saver::call<&Autosave::resumed>)
      .def("flush", &Saver::call<&Autosave::flush>)
      .def("checkpoint", &Saver::call<&Autosave::checkpoint>)
      .def("fold", &Saver::call<&Autosave::fold>)
      .def("is_open", &Saver::is_open)
      .def("close", [](Saver& self) { self.end(&Autosave::close); })
      .def("cut_short", [](Saver& self, bool is_interrupted, const py::bytes& message) {
        if (!self.is_open()) throw py::value_error("it is closed");
        self.end(CutShort{is_interrupted, message});
      });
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
