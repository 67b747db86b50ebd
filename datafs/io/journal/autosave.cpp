// The threads that flush and fold, and what each way of ending does to a run.
#include "datafs/io/autosave.hpp"

#include <unistd.h>

#include "datafs/base/exit_hook.hpp"
#include "datafs/base/repeater.hpp"
#include "datafs/base/signal_hook.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/log/detail/checkpoint.hpp"

namespace datafs {

using namespace detail;

namespace {

// Waiting for a short guard gives one instant of the whole directory.
constexpr std::chrono::milliseconds patience_of_flush{250};
constexpr std::chrono::milliseconds patience_at_end{2000};
constexpr std::string_view after_last_error = "; what was flushed before is still on disk";
// A slow disk takes a few seconds for so many bytes.
constexpr std::uint64_t most_to_close_on_signal = std::uint64_t{256} << 20;

std::optional<Outcome> failure_by_exit() {
  if (exit_status() == 0) return std::nullopt;
  return Outcome{RunState::failed, fmt::format("exit status {}", exit_status())};
}

}  // namespace

class Autosave::Saver {
 public:
  Saver(const Dir& dir, const fs::path& path, const AutosaveOptions& options, RunHooks* hooks)
      : dir_(dir),
        label_(path),
        on_error_(options.on_error),
        write_held_back_(options.write_held_back),
        interval_(options.interval),
        timed_{std::min(interval_, patience_of_flush)} {
    yield_to_fatal_signal();
    saving([&] {
      if (interval_.count() <= 0) detail::fail(std::errc::invalid_argument, "the interval must be above 0");
      run_.emplace(dir, path, options, hooks);
    });
    start_threads();
    hook_.emplace([this](const Ending& ending) { on_exit(ending); });
    if (options.flush_on_signal != false) hook_signals(options.flush_on_signal.has_value());
  }

  /// A forked child has neither the threads nor the lock.
  bool is_mine() const { return owner_ == getpid(); }
  bool resumed() const { return run_->resumed(); }
  const Outcome& outcome_before() const { return run_->outcome_before(); }

  void flush(bool is_checkpoint = false) {
    warn_if_forked();
    yield_to_fatal_signal();
    saving([&] {
      write_held_back();
      std::optional<StoredOpenRows> open_rows;
      if (is_checkpoint) open_rows.emplace(dir_);
      run_->flush_whole(is_checkpoint);
      open_rows.reset();
      require_open();
      run_->shorten_journal();
    });
  }

  void fold() {
    flush();
    saving([&] { run_->fold(timed_); });
  }

  void close() {
    warn_if_forked();
    yield_to_fatal_signal();
    saving([&] {
      write_held_back();
      mark_if_failing();
      run_->try_close_without_flush();
      run_->flush_whole();
    });
    try {
      end([&] { run_->close({patience_at_end}); });
    } catch (...) {
      start_threads();
      throw;
    }
  }

  void close_as(const Outcome& outcome) {
    yield_to_fatal_signal();
    saving([&] {
      require_open();
      mark(outcome);
    });
    close();
  }

  void close_despite_guards() {
    const AtGuards guards{patience_at_end, std::this_thread::get_id()};
    try {
      yield_to_fatal_signal();
      saving([&] { write_held_back(); });
      end([&] {
        mark_if_failing();
        run_->try_close_without_flush();
        run_->close(guards);
      });
    } catch (const std::exception& error) {
      report_last(error, guards);
    }
  }

 private:
  void saving(const std::function<void()>& work) const {
    if (is_mine()) doing("autosave to", label_, work);
  }

  // Its error must not keep the earlier rows from being saved.
  bool write_held_back(std::chrono::milliseconds at_least = {}) const try {
    return write_held_back_ && !run_->is_closed() && write_held_back_(at_least);
  } catch (const Error& error) {
    report(error, "");
    return false;
  }

  void require_open() const {
    if (!run_->is_closed()) return;
    yield_to_fatal_signal();  // it is the signal that has closed it
    detail::fail(std::errc::bad_file_descriptor, "it has been closed");
  }

  // The first cause stands: an exception that follows `fail` says less than that did.
  void mark(const Outcome& outcome) {
    const std::lock_guard lock(marking_);
    if (!outcome_) outcome_ = outcome;
    if (!run_->is_closed()) run_->mark(*outcome_);
  }

  void mark_if_failing() {
    if (const std::optional<Outcome> failure = failure_by_exit()) return mark(*failure);
    if (std::uncaught_exceptions() > exceptions_at_start_) mark({RunState::failed, "an exception was thrown"});
  }

  void warn_if_forked() {
    if (is_mine() || has_warned_of_fork_.exchange(true)) return;
    print_warning(fmt::format("a forked child saves nothing to '{}'; open the Autosave after forking", label_));
  }

  void report(const std::exception& error, std::string_view outlook) const {
    if (on_error_) return on_error_(error);
    print_warning(fmt::format("{}{}", error.what(), outlook));
  }

  // Nobody can catch this error, so the exit status tells if it has cost any rows.
  void report_last(const std::exception& error, const AtGuards& guards) {
    if (!on_error_ && !try_to_flush(guards)) fail_at_exit();
    report(error, after_last_error);
  }

  bool try_to_flush(const AtGuards& guards) try {
    run_->flush(guards);
    return true;
  } catch (const std::exception&) {
    return false;
  }

  // `step`, with each error printed when it first occurs.
  std::function<void()> reporting(std::function<void()> step) const {
    return [this, step = std::move(step), last_error = std::string()]() mutable {
      try {
        step();
        last_error.clear();
      } catch (const std::exception& error) {
        if (last_error != error.what()) report(error, "; it will keep trying");
        last_error = error.what();
      }
    };
  }

  void start_threads() {
    const std::lock_guard lock(threads_);
    folder_.emplace(interval_, reporting([this] {
                      // Not on the flusher's thread, since writing may wait for that.
                      if (write_held_back(interval_ / 2)) saving([&] { run_->flush(timed_, true); });
                      if (run_->journal_is_large())
                        doing("fold the journal of", label_, [&] { run_->fold(timed_, false); });
                    }));
    flusher_.emplace(interval_, reporting([this] { saving([&] { timed_flush(); }); }));
    run_->backlog().set_flusher(label_, [this] { flusher_->hurry(); });
  }

  void timed_flush() try {
    run_->flush(timed_, true);
    run_->shorten_journal();
    if (run_->journal_is_large()) folder_->hurry();
  } catch (const Error& error) {
    run_->backlog().note_failure(error);
    throw;
  } catch (const std::exception& error) {
    run_->backlog().note_failure(Error(make_error_code(std::errc::not_enough_memory), "", "", error.what()));
    throw;
  }

  void end(const std::function<void()>& last_step) {
    saving([&] {
      const std::lock_guard lock(threads_);
      run_->backlog().set_flusher(label_, nullptr);
      flusher_.reset();
      folder_.reset();
      last_step();
      has_ended_ = true;
    });
  }

  // It does not close, since the destructors of statics may still log, flush and close.
  void on_exit(const Ending& ending) try {
    const std::optional<Outcome> failure =
        ending.error != nullptr ? Outcome{RunState::failed, ending.error} : failure_by_exit();
    if (failure) saving([&] { mark(*failure); });
    saving([&] { write_held_back(); });
    if (ending.crashed) return saving([&] { run_->flush(timed_); });
    end([&] { run_->finish({patience_at_end, ending.thread}); });
  } catch (const std::exception& error) {
    report_last(error, {timed_.patience, ending.thread});
  }

  // All of a program's runs are flushed before any is closed, as a harder signal may soon follow.
  void hook_signals(bool handled_ones_too) {
    saves_on_signal_.emplace(SignalHook::Stage::save,
                             handled_ones_too ? SignalHook::Catches::all : SignalHook::Catches::fatal,
                             [this](const Interruption& signal) { save_on_signal(signal); });
    closes_on_signal_.emplace(SignalHook::Stage::close, SignalHook::Catches::none,
                              [this](const Interruption& signal) { close_on_signal(signal); });
  }

  void save_on_signal(const Interruption& signal) try {
    saving([&] {
      write_held_back();
      const std::lock_guard lock(threads_);  // a close that has begun is of a whole run
      if (signal.is_fatal && !has_ended_) mark({RunState::interrupted, signal.name});
      run_->flush({patience_at_end});
    });
  } catch (const std::exception& error) {
    report(error, after_last_error);
  }

  void close_on_signal(const Interruption& signal) try {
    if (!signal.is_fatal || run_->bytes_to_close() > most_to_close_on_signal) return;
    end([&] { run_->close(timed_); });
  } catch (const std::exception& error) {
    report(error, after_last_error);
  }

  Dir dir_;
  std::string label_;
  std::function<void(const std::exception&)> on_error_;
  std::function<bool(std::chrono::milliseconds)> write_held_back_;
  std::chrono::milliseconds interval_;
  AtGuards timed_;
  pid_t owner_ = getpid();
  std::atomic<bool> has_warned_of_fork_ = false;
  int exceptions_at_start_ = std::uncaught_exceptions();
  std::optional<SavedRun> run_;
  std::mutex marking_;
  std::optional<Outcome> outcome_;
  std::mutex threads_;  // guards the next three
  bool has_ended_ = false;
  std::optional<Repeater> folder_;
  std::optional<Repeater> flusher_;
  std::optional<ExitHook> hook_;
  std::optional<SignalHook> saves_on_signal_;
  std::optional<SignalHook> closes_on_signal_;
};

Autosave::Autosave(const Dir& dir, const fs::path& path, const AutosaveOptions& options)
    : Autosave(dir, path, options, nullptr) {}

Autosave::Autosave(const Dir& dir, const fs::path& path, const AutosaveOptions& options, RunHooks* hooks)
    : saver_(std::make_unique<Saver>(dir, path, options, hooks)) {}

Autosave::Autosave(Autosave&&) noexcept = default;

Autosave& Autosave::operator=(Autosave&& other) noexcept {
  Autosave before(std::move(other));
  std::swap(saver_, before.saver_);
  return *this;
}

Autosave::~Autosave() {
  if (saver_) saver_->close_despite_guards();
  if (saver_ && !saver_->is_mine()) static_cast<void>(saver_.release());
}

Autosave::Saver& Autosave::saver() const {
  if (!saver_) throw Error(make_error_code(std::errc::bad_file_descriptor), "autosave to", "", "it was moved from");
  return *saver_;
}

void Autosave::flush() { saver().flush(); }
void Autosave::checkpoint() { saver().flush(true); }
void Autosave::fold() { saver().fold(); }

void Autosave::close() {
  if (saver_) saver_->close();
}

void Autosave::fail(std::string_view message) { saver().close_as({RunState::failed, std::string(message)}); }
void Autosave::interrupt(std::string_view message) { saver().close_as({RunState::interrupted, std::string(message)}); }
void Autosave::close_as_found() { saver().close_as(saver().outcome_before()); }

bool Autosave::resumed() const { return saver().resumed(); }

}  // namespace datafs
