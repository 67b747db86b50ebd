// What stays open for as long as its store.
#pragma once

#include "bindings/python/core/home.hpp"

namespace datafs::python {

/// An `Autosave`, `Job` or `Mount`. It also ends when its store is gone, or with the program.
template <class T>
class Open {
 public:
  template <class Make>
  Open(std::shared_ptr<Home> home, Make make)
      : home_(std::move(home)), held_(unlocked([&] { return std::make_shared<T>(make()); })) {
    Home::Ender cut_short;
    if constexpr (requires(T & saver) { saver.checkpoint(); }) {
      cut_short = [saver = held_.get()](const CutShort& how) { how(*saver); };
    }
    home_->keep(held_, std::move(cut_short));
    std::erase_if(all, [](const Entry& one) { return one.open.expired(); });
    all.push_back({held_, home_});
  }

  /// Calls a member of it, without the interpreter's lock.
  template <auto Member, class... Arguments>
  auto call(const Arguments&... arguments) const {
    if (!is_open()) throw py::value_error("it is closed");
    return unlocked([&, held = held_] { return (*held.*Member)(arguments...); });
  }
  /// Ends it by calling `how` with it. If that throws, it stays open.
  template <class How>
  void end(How how) {
    if (!is_open()) return;
    unlocked([&how, held = held_] { std::invoke(how, *held); });
    home_->let_go(std::exchange(held_, nullptr).get());
  }
  bool is_open() const { return held_ != nullptr; }

  /// Ends all that this process has opened.
  template <class How>
  static void end_all(How how) {
    for (const Entry& one : std::vector(all)) {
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

/// What `datafs._saver.options_of` gives.
using SaverOptions = std::tuple<int, std::int64_t, bool, std::uint64_t, std::optional<bool>>;

inline AutosaveOptions autosave_options_of(const SaverOptions& given, const Home& home) {
  const auto& [if_exists, milliseconds, compress, memory, flush_on_signal] = given;
  return {.if_exists = static_cast<IfExists>(if_exists),
          .interval = std::chrono::milliseconds(milliseconds),
          .compress = compress,
          .memory = memory,
          .flush_on_signal = flush_on_signal,
          .write_held_back = std::bind_front(&StepRow::end_after, home.step_row)};
}

/// A class with the members that `Autosave` and `Job` share.
template <class T>
py::class_<Open<T>> define_saver(py::module_& module, const char* name) {
  return py::class_<Open<T>>(module, name)
      .def("resumed", &Open<T>::template call<&T::resumed>)
      .def("flush", &Open<T>::template call<&T::flush>)
      .def("checkpoint", &Open<T>::template call<&T::checkpoint>)
      .def("is_open", &Open<T>::is_open)
      .def("close", [](Open<T>& self) { self.end(&T::close); })
      .def("cut_short", [](Open<T>& self, bool is_interrupted, const py::bytes& message) {
        if (!self.is_open()) throw py::value_error("it is closed");
        self.end(CutShort{is_interrupted, message});
      });
}

}  // namespace datafs::python
