// The threads that flush and fold.
#include "datafs/io/autosave.hpp"

#include <unistd.h>

#include "datafs/base/exit_hook.hpp"
#include "datafs/base/repeater.hpp"
#include "datafs/base/signal_hook.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/journal/job.hpp"
#include "datafs/io/journal/saved_run.hpp"
#include "datafs/log/detail/checkpoint.hpp"

namespace datafs {

using namespace detail;

namespace {

// Waiting for a short guard gives one instant of the whole directory.
constexpr std::chrono::milliseconds patience_of_flush{250};
constexpr std::chrono::milliseconds patience_at_end{2000};
constexpr std::string_view after_last_error = "; what was flushed before is still on disk";

}  // namespace

class Autosave::Saver {
 public:
  Saver(const Dir& dir, const fs::path& path, const AutosaveOptions& options)
      : dir_(dir),
        label_(path),
        on_error_(options.on_error),
        interval_(options.interval),
        timed_{std::min(interval_, patience_of_flush)} {
    saving([&] {
      if (interval_.count() <= 0) fail(std::errc::invalid_argument, "the interval must be above 0");
      run_.emplace(dir, path, options);
    });
    start_threads();
    hook_.emplace([this](const Ending& ending) { on_exit(ending); });
    if (options.flush_on_signal) signal_hook_.emplace([this] { flush_or_report(); }, true);
  }

  /// A forked child has neither the threads nor the lock.
  bool is_mine() const { return owner_ == getpid(); }
  bool resumed() const { return run_->resumed(); }

  void flush(bool is_checkpoint = false) {
    warn_if_forked();
    saving([&] {
      std::optional<StoredOpenRows> open_rows;
      if (is_checkpoint) open_rows.emplace(dir_);
      run_->flush_whole(is_checkpoint);
      open_rows.reset();
      if (run_->is_closed()) fail(std::errc::bad_file_descriptor, "it has been closed");
      run_->shorten_journal();
    });
  }

  void fold() {
    flush();
    saving([&] { run_->fold(timed_); });
  }

  void close() {
    warn_if_forked();
    saving([&] { run_->flush_whole(); });
    try {
      end([&] { run_->close({patience_at_end}); });
    } catch (...) {
      start_threads();
      throw;
    }
  }

  void close_despite_guards() try {
    end([&] { run_->close({patience_at_end, std::this_thread::get_id()}); });
  } catch (const std::exception& error) {
    report(error, after_last_error);
  }

 private:
  void saving(const std::function<void()>& work) const {
    if (is_mine()) doing("autosave to", label_, work);
  }

  void warn_if_forked() {
    if (is_mine() || has_warned_of_fork_.exchange(true)) return;
    print_warning(fmt::format("a forked child saves nothing to '{}'; open the Autosave after forking", label_));
  }

  void report(const std::exception& error, std::string_view outlook) const {
    if (on_error_) return on_error_(error);
    print_warning(fmt::format("{}{}", error.what(), outlook));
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
                      if (run_->journal_is_large())
                        doing("fold the journal of", label_, [&] { run_->fold(timed_, false); });
                    }));
    flusher_.emplace(interval_, reporting([this] { saving([&] { timed_flush(); }); }));
    heart_.emplace(heartbeat, [this] { run_->show_life(); });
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

  void flush_or_report() try {
    saving([&] { run_->flush({patience_at_end}); });
  } catch (const std::exception& error) {
    report(error, after_last_error);
  }

  void end(const std::function<void()>& last_step) {
    saving([&] {
      const std::lock_guard lock(threads_);
      run_->backlog().set_flusher(label_, nullptr);
      flusher_.reset();
      folder_.reset();
      last_step();
      heart_.reset();
    });
  }

  // It does not close, since the destructors of statics may still log, flush and close.
  void on_exit(const Ending& ending) try {
    if (ending.crashed) return saving([&] { run_->flush(timed_); });
    end([&] { run_->finish({patience_at_end, ending.thread}); });
  } catch (const std::exception& error) {
    report(error, after_last_error);
  }

  Dir dir_;
  std::string label_;
  std::function<void(const std::exception&)> on_error_;
  std::chrono::milliseconds interval_;
  AtGuards timed_;
  pid_t owner_ = getpid();
  std::atomic<bool> has_warned_of_fork_ = false;
  std::optional<SavedRun> run_;
  std::mutex threads_;
  std::optional<Repeater> folder_;
  std::optional<Repeater> flusher_;
  std::optional<Repeater> heart_;
  std::optional<ExitHook> hook_;
  std::optional<SignalHook> signal_hook_;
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

bool Autosave::resumed() const { return saver().resumed(); }

}  // namespace datafs
