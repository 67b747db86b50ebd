// Writing to disk. Every step that a crash or a full disk can interrupt goes through `Disk`, so tests can fail it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "datafs/base/fd.hpp"
#include "datafs/base/helpers.hpp"
#include "datafs/io/disk/write_lock.hpp"
#include "datafs/io/sink.hpp"

namespace datafs::detail {

/// The real disk. Errors are thrown with only a reason.
class Disk {
 public:
  virtual ~Disk() = default;
  /// A new file; there must be none at `path`.
  virtual Fd create(const fs::path& path);
  virtual void write(const Fd& file, std::uint64_t offset, std::string_view bytes);
  virtual void sync(const Fd& file);
  virtual void rename(const fs::path& from, const fs::path& to);
  /// Nothing happens if there is no such file.
  virtual void remove(const fs::path& path);
  virtual void sync_folder(const fs::path& folder);
};

Disk& disk();
/// For tests. Null restores the real disk.
void use_disk(Disk* replacement);

/// A buffered file. Call `flush` or `sync`: the destructor writes nothing more.
class FileSink final : public Sink {
 public:
  /// With `durable`, a thread writes each full buffer and starts the disk on it while the next is filled, so that
  /// `sync` has little left to wait for. Its error is thrown by a later call.
  FileSink(Fd file, bool durable) : file_(std::move(file)), durable_(durable) {}
  void write_at(std::uint64_t offset, std::string_view bytes) override;
  void flush();
  void sync();
  Fd& file() { return file_; }

 private:
  void write_behind();
  void write_what_is_behind() noexcept;
  void wait();

  Fd file_;
  bool durable_;
  std::string buffer_;
  std::uint64_t buffered_at_ = 0;
  bool went_back_ = false;
  // The writer's, until it is dismissed.
  std::string behind_;
  std::uint64_t behind_at_ = 0;
  std::exception_ptr failure_;
  std::optional<Helpers> writer_;
};

/// Throws if there is a file at `path` whose permissions forbid writing, though renaming could replace it.
void check_writable(const fs::path& path);

/// A file that replaces `target` all at once, or not at all. Hold the target's `WriteLock`.
class Replacement {
 public:
  explicit Replacement(fs::path target);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  FileSink& sink() { return sink_; }
  /// Syncs the file and renames it.
  void rename();
  /// That, and syncs the folder.
  void publish();
  const fs::path& target() const { return target_; }
  const fs::path& hidden_path() const { return temporary_; }

 private:
  fs::path target_;
  fs::path temporary_;
  FileSink sink_;
  bool published_ = false;
};

}  // namespace datafs::detail
