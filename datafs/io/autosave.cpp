// The threads that flush and fold.
#include "datafs/io/autosave.hpp"

#include <unistd.h>

#include <shared_mutex>

#include "datafs/io/journal/saved_run.hpp"
#include "datafs/store/detail/inspect.hpp"
#include "datafs/store/detail/repeater.hpp"
#include "datafs/store/detail/text.hpp"

namespace datafs {

using namespace detail;

namespace {

void print_error(const std::exception& error, std::string_view outlook) {
  std::fputs(fmt::format("datafs: {}{}\n", printable(error.what()), outlook).c_str(), stderr);
}

// `step`, with each error printed when it first occurs.
std::function<void()> reporting(std::function<void()> step) {
  return [step = std::move(step), last_error = std::string()]() mutable {
    try {
      step();
      last_error.clear();
    } catch (const std::exception& error) {
      if (last_error != error.what()) print_error(error, "; it will keep trying");
      last_error = error.what();
    }
  };
}

}  // namespace

class Autosave::Saver {
 public:
  Saver(const Dir& dir, const fs::path& path, const AutosaveOptions& options)
      : dir_(dir), label_(path), interval_(options.interval) {
    doing("autosave to", label_, [&] {
      if (interval_.count() <= 0) fail(std::errc::invalid_argument, "the interval must be above 0");
      run_.emplace(dir, path, options);
    });
    resumed = run_->resumed();
    start();
  }

  /// A forked child has neither the threads nor the lock.
  bool is_mine() const { return owner_ == getpid(); }

  void call(void (SavedRun::*step)()) {
    if (!is_mine()) return;
    const std::shared_lock lock(closing_);
    doing("autosave to", label_, [&] {
      if (!run_) fail(std::errc::bad_file_descriptor, "it has been closed");
      (*run_.*step)();
    });
  }

  void close() {
    if (!is_mine()) return;
    doing("autosave to", label_, [&] {
      check_no_guard(dir_);
      const std::unique_lock lock(closing_);
      if (!run_) return;
      folder_.reset();
      flusher_.reset();
      try {
        run_->finish();
      } catch (...) {
        start();
        throw;
      }
      run_.reset();
    });
  }

  bool resumed = false;

 private:
  void start() {
    flusher_.emplace(interval_, reporting([this] { doing("autosave to", label_, [&] { run_->flush(); }); }));
    folder_.emplace(interval_, reporting([this] {
                      if (run_->journal_is_large()) doing("fold the journal of", label_, [&] { run_->fold(); });
                    }));
  }

  Dir dir_;
  std::string label_;
  std::chrono::milliseconds interval_;
  pid_t owner_ = getpid();
  std::shared_mutex closing_;
  std::optional<SavedRun> run_;
  std::optional<Repeater> flusher_;
  std::optional<Repeater> folder_;
};

Autosave::Autosave(const Dir& dir, const fs::path& path, const AutosaveOptions& options)
    : saver_(std::make_unique<Saver>(dir, path, options)) {}

Autosave::Autosave(Autosave&&) noexcept = default;

Autosave& Autosave::operator=(Autosave&& other) noexcept {
  Autosave before(std::move(other));
  std::swap(saver_, before.saver_);
  return *this;
}

Autosave::~Autosave() {
  try {
    close();
  } catch (const std::exception& error) {
    print_error(error, "; what was flushed before is still on disk");
  }
  if (saver_ && !saver_->is_mine()) static_cast<void>(saver_.release());
}

void Autosave::flush() { saver_->call(&SavedRun::flush); }
void Autosave::fold() { saver_->call(&SavedRun::fold); }

void Autosave::close() {
  if (saver_) saver_->close();
}

bool Autosave::resumed() const { return saver_->resumed; }

}  // namespace datafs
