#include "datafs/io/disk/lock_holder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "datafs/base/launcher.hpp"
#include "datafs/base/process.hpp"
#include "datafs/base/strings.hpp"
#include "datafs/io/text.hpp"

namespace datafs::detail {
namespace {

using WallClock = std::chrono::system_clock;

struct HolderNote {
  ProcessIdentity process;
  int descriptor = -1;  // the holder's, of the lock's file
  Writer writer = Writer::job;
  std::string job;
};

std::string text_of_note(const HolderNote& note) {
  return to_json(Meta::Object{{"host", printable(note.process.host)},
                              {"process", note.process.pid},
                              {"job", printable(note.job)},
                              {"command", note.writer == Writer::command},
                              {"boot", note.process.boot},
                              {"pid_namespace", note.process.pid_namespace},
                              {"start_time", note.process.start_time},
                              {"descriptor", note.descriptor}});
}

template <class T>
T member_or(const Meta& object, std::string_view key, T otherwise) {
  return object.contains(key) ? object[key].as<T>() : otherwise;
}

std::optional<HolderNote> read_note(const Fd& file) try {
  constexpr std::size_t longest = 4096;
  std::string text(longest, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0)));
  const Meta note = parse_json(text);
  return HolderNote{.process = {.host = note["host"].as<std::string>(),
                                .boot = member_or<std::string>(note, "boot", ""),
                                .pid_namespace = member_or<std::string>(note, "pid_namespace", ""),
                                .pid = note["process"].as<std::int32_t>(),
                                .start_time = member_or<std::string>(note, "start_time", "")},
                    .descriptor = member_or(note, "descriptor", -1),
                    .writer = member_or(note, "command", false) ? Writer::command : Writer::job,
                    .job = note["job"].as<std::string>()};
} catch (const Error&) {
  return std::nullopt;
}

enum class FileLock { taken, free, unsupported };

FileLock file_lock_of(const Fd& file) {
  struct flock whole {};
  whole.l_type = F_RDLCK;
  if (fcntl(file.get(), F_OFD_GETLK, &whole) != 0) return FileLock::unsupported;
  return whole.l_type == F_UNLCK ? FileLock::free : FileLock::taken;
}

Liveness liveness_by_heartbeat(WallClock::duration silence) {
  return silence < longest_silence ? Liveness::beating : Liveness::silent;
}

// What this machine's kernel knows comes first: the process itself, and else its lock. The heartbeat decides the rest.
Liveness liveness_of(const Fd& file, const std::optional<HolderNote>& note, WallClock::duration silence) {
  constexpr std::chrono::milliseconds time_to_sign{500};
  const FileLock lock = file_lock_of(file);
  if (!note) {
    if (lock != FileLock::taken && silence > time_to_sign) return Liveness::gone;
  } else if (const std::optional<bool> holds = has_open(note->process, note->descriptor, file)) {
    if (*holds) return Liveness::alive;
    if (lock != FileLock::taken) return Liveness::gone;
  } else if (is_on_this_machine(note->process) && lock != FileLock::unsupported) {
    return lock == FileLock::taken ? Liveness::alive : Liveness::gone;
  }
  return liveness_by_heartbeat(silence);
}

WallClock::time_point last_touch_of(const struct stat& file) {
  return WallClock::time_point(std::chrono::seconds(file.st_mtim.tv_sec) +
                               std::chrono::nanoseconds(file.st_mtim.tv_nsec));
}

}  // namespace

std::string LockHolder::description() const {
  if (process == 0) return "";
  return fmt::format("process {} on {}{}{}", process, host, job.empty() ? "" : ", job ", job);
}

// Neither step need succeed: a file system may have no locks, and a full disk no space for the note.
void sign_lock_file(const Fd& file, Writer writer) {
  // This lock belongs to the open file. One of the process would be lost on closing any other descriptor of it.
  struct flock whole {};
  whole.l_type = F_WRLCK;
  fcntl(file.get(), F_OFD_SETLK, &whole);
  const std::string text = text_of_note({ProcessIdentity::own(), file.get(), writer, batch_job_id()});
  [[maybe_unused]] const ssize_t written = pwrite(file.get(), text.data(), text.size(), 0);
  close(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));  // NFS sends what was written when any descriptor is closed
}

std::optional<LockHolder> find_lock_holder(const fs::path& lock_path) {
  const int opened = open(lock_path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (opened < 0 && (errno == ENOENT || errno == ESTALE || errno == ENAMETOOLONG)) return std::nullopt;
  if (opened < 0 && errno != EACCES && errno != ELOOP) fail_errno();
  // A file that cannot be read still has a time.
  const Fd file = opened < 0 ? Fd() : Fd(opened);
  struct stat status {};
  if ((file ? fstat(file.get(), &status) : lstat(lock_path.c_str(), &status)) != 0) return std::nullopt;
  LockHolder holder{.last_beat = last_touch_of(status)};
  if (!S_ISREG(status.st_mode)) return holder;

  const WallClock::duration silence = WallClock::now() - holder.last_beat;
  const std::optional<HolderNote> note = file ? read_note(file) : std::nullopt;
  holder.liveness = file ? liveness_of(file, note, silence) : liveness_by_heartbeat(silence);
  if (!note) return holder;
  holder.writer = note->writer;
  holder.host = printable(note->process.host);
  holder.process = note->process.pid;
  holder.job = printable(note->job);
  return holder;
}

}  // namespace datafs::detail
