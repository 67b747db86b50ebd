// What all of Python's handles on one store share.
#pragma once

#include <set>

#include "bindings/python/core/interpreter.hpp"
#include "bindings/python/core/step_row.hpp"
#include "datafs/io/autosave.hpp"

namespace datafs::python {

/// Closes a run that is not whole.
struct CutShort {
  void operator()(auto& saver) const { is_interrupted ? saver.interrupt(message) : saver.fail(message); }

  bool is_interrupted;
  std::string message;
};

/// Keeps a store's `Autosave`s, `Job`s and `Mount`s open for as long as anything can write to it, even if nothing names
/// them. It is used only under the interpreter's lock.
class Home {
 public:
  Home() = default;
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;
  ~Home();

  using Ender = std::function<void(const CutShort&)>;
  /// `cut_short` is empty for what saves nothing.
  void keep(std::shared_ptr<void> open, Ender cut_short);
  void let_go(const void* closed);
  bool is_saved() const { return std::ranges::any_of(kept_, &Kept::saves); }

  /// An exception has left a function that held the store. Its runs end so, unless they are closed or written to.
  void abandon(CutShort how) { abandoned_ = std::move(how); }
  void end_if_abandoned();

  /// Warns once in a forked child, whose writes no inherited `Autosave` saves.
  void before_writing() {
    abandoned_.reset();
    if (saved_after_forks_ != never && saved_after_forks_ != forks) [[unlikely]] {
      warn_of_fork();
    }
  }

  /// Of the `Run`, if the store is one's.
  const std::shared_ptr<StepRow> step_row = std::make_shared<StepRow>();
  /// The ids of the values that must keep their types, as a `Series` has a handle on them.
  std::set<std::uint64_t> declared;
  /// Whether C or Fortran may have such handles.
  bool is_shared = false;

  /// How many forks lie between the first process and this one.
  static inline int forks = 0;
  /// Whether Python's `atexit` has run.
  static inline bool is_exiting = false;

 private:
  static constexpr int never = -1;
  struct Kept {
    bool saves() const { return cut_short != nullptr; }
    std::shared_ptr<void> open;
    Ender cut_short;
    int made_after_forks = forks;
  };
  void warn_of_fork();

  std::vector<Kept> kept_;
  std::optional<CutShort> abandoned_;
  int saved_after_forks_ = never;
};

/// A handle of the library, with its store's home.
template <class T>
struct Homed {
  T held;
  Dir dir;
  std::shared_ptr<Home> home;

  /// Runs `work`, which writes, and lets go of the interpreter's lock if it may have to wait for the disk.
  template <class Work>
  void write(Work work, bool is_long = false) const {
    home->before_writing();
    unlocked_if(is_long || dir.is_backlogged(), work);
  }
  template <class U>
  Homed<U> with(U other) const {
    return {std::move(other), dir, home};
  }
};

inline Homed<Dir> new_home(const Dir& dir) { return {dir, dir, std::make_shared<Home>()}; }

}  // namespace datafs::python
