#pragma once

#include <chrono>
#include <optional>

#include "datafs/io/io.hpp"

namespace datafs {

namespace detail {
class RunHooks;
}

/// What `Autosave` does if its file is there already.
enum class IfExists {
  fail,
  replace,
  /// Loads it into the directory. What was saved wins over values of the same paths. Open any `Log` afterwards, and it
  /// goes on from its counters.
  resume,
  /// The same, but as it was at the last `Autosave::checkpoint`. A run that has none is renamed `NAME.aside-1`, and the
  /// job starts afresh.
  from_checkpoint,
};

struct AutosaveOptions {
  IfExists if_exists = IfExists::fail;
  std::chrono::milliseconds interval = std::chrono::seconds(1);
  /// As in `SaveOptions`.
  bool compress = false;
  Filter keep;
  /// The file is written anew once what it no longer needs is more than both the rest and this many bytes.
  std::uint64_t fold_above = std::uint64_t{16} << 20;
  /// Hears, in place of stderr, of the errors that nobody else is there to catch: those of the threads, each when it
  /// first occurs, and of the destructor and `exit`. It may call `exit`, but must neither throw nor close the
  /// `Autosave`. Without it, a program whose destructor or `exit` has lost rows ends with status 1 in place of 0.
  std::function<void(const std::exception&)> on_error;
  /// The most memory for appended rows; by default a quarter of this task's share of the job's. Past a quarter of it,
  /// flushed rows stay only in the file. Before it is used up, appending waits for the disk, or throws if that fails.
  ///
  /// Each column takes 16 KiB more. Values that are overwritten, left out by `keep` or lent as a `std::span` stay in
  /// memory, and an edit brings a value back. Rows in the file count against `ulimit -v`, and keep their space on disk
  /// until the store is gone.
  std::uint64_t memory = 0;
  /// By default, a SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2 or SIGXCPU that the program neither handles nor ignores
  /// flushes, marks the run as interrupted, ends the program's mounts, closes if that takes only seconds, and then ends
  /// the program. A second signal ends it at once. With true, a SIGTERM or SIGINT for which it had a handler before
  /// this also flushes and unmounts first. With false, no signal is touched.
  std::optional<bool> flush_on_signal;
  /// For a program that holds rows back. It is called, on any thread, to write those that have waited for `at_least`,
  /// and returns whether there were any. That is 0 before a flush that was asked for, and before every way of ending.
  std::function<bool(std::chrono::milliseconds at_least)> write_held_back;
};

/// Keeps a directory in one file while it is being written to. A thread adds what has changed to a journal in that
/// file. After any crash the file opens, with everything up to the last flush; see docs/durability.md. It holds the
/// file's write lock. `exit` closes it, and an uncaught exception flushes it as failed. In a forked child it does
/// nothing.
///
/// An edit guard holds up the thread's flush for at most a quarter of a second, after which the guarded value stays at
/// an earlier version. The destructor and `exit` save what their own thread has under guard as it stands, and wait two
/// seconds for other guards. `exit` in a signal handler that has cut into a datafs call counts as a kill.
class Autosave {
 public:
  Autosave(const Dir& dir, const std::filesystem::path& path, const AutosaveOptions& options = {});
  /// For the library's own use.
  Autosave(const Dir& dir, const std::filesystem::path& path, const AutosaveOptions& options, detail::RunHooks* hooks);
  Autosave(Autosave&&) noexcept;
  Autosave& operator=(Autosave&&) noexcept;
  /// Closes, also under edit guards, and reports any error as `AutosaveOptions::on_error` says. The run has failed if
  /// this happens because of an exception, or of `exit` with a status other than 0.
  ~Autosave();

  /// Returns once all earlier writes to the directory are on disk, so it waits for other threads' edit guards and
  /// throws under the caller's own. After an error it can be called again. The thread prints the errors that it meets,
  /// and keeps trying too.
  void flush();
  /// The same, and that instant of the whole directory is the one that `IfExists::from_checkpoint` goes back to.
  void checkpoint();
  /// As `flush`, and numpy and unzip see the values of this instant. It writes the whole file anew.
  void fold();
  /// Writes the file anew as a plain snapshot, and lets go of it. After an error it stays open.
  void close();
  /// Closes the run as `RunState::failed`, and keeps the message with it.
  void fail(std::string_view message);
  /// The same as `RunState::interrupted`, for a program that handles a signal itself.
  void interrupt(std::string_view message);
  /// Closes with the state and message that the run had when it was resumed, for a program that only edits it.
  void close_as_found();

  /// Whether there was a file to resume from.
  bool resumed() const;

 private:
  class Saver;
  Saver& saver() const;
  std::unique_ptr<Saver> saver_;
};

}  // namespace datafs
