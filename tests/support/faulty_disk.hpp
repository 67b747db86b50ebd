#pragma once

#include <sys/stat.h>

#include <map>

#include "datafs/io/disk/disk.hpp"
#include "tests/support/support.hpp"

/// The disk of one folder. It can fail a chosen step, and knows what a power cut would leave. For one thread.
class FaultyDisk final : public detail::Disk {
 public:
  using Files = std::map<std::string, std::string>;

  explicit FaultyDisk(fs::path folder) : folder_(std::move(folder)) { detail::use_disk(this); }
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk() override { detail::use_disk(nullptr); }

  /// What may be found after a crash now: everything, only synced bytes under the present names, or only those under
  /// synced names.
  std::vector<Files> after_crash() const {
    std::vector<Files> states(3);
    for (const auto& [name, file] : names_) {
      states[0][name] = read_bytes(folder_ / name);
      states[1][name] = file->synced;
    }
    for (const auto& [name, file] : synced_names_) states[2][name] = file->synced;
    return states;
  }

  /// Called before each step; it fails the step by returning true.
  std::function<bool()> before_step = [] { return false; };

 private:
  struct File {
    std::string synced;
  };
  using Names = std::map<std::string, std::shared_ptr<File>>;

  static ino_t inode_of(const detail::Fd& file) {
    struct stat status {};
    fstat(file.get(), &status);
    return status.st_ino;
  }
  void step() const {
    if (before_step()) detail::fail(std::errc::io_error, "an injected fault");
  }

  detail::Fd create(const fs::path& path) override {
    step();
    detail::Fd file = Disk::create(path);
    names_[path.filename()] = inodes_[inode_of(file)] = std::make_shared<File>();
    return file;
  }
  void write(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) override {
    Disk::write(file, offset, bytes.substr(0, offset == 0 ? 0 : bytes.size() / 2));  // a sector is written whole
    step();
    Disk::write(file, offset, bytes);
  }
  void sync(const detail::Fd& file) override {
    step();
    inodes_.at(inode_of(file))->synced = read_bytes(fmt::format("/proc/self/fd/{}", file.get()));
  }
  void rename(const fs::path& from, const fs::path& to) override {
    step();
    Disk::rename(from, to);
    names_[to.filename()] = names_.extract(from.filename()).mapped();
  }
  void remove(const fs::path& path) override {
    step();
    Disk::remove(path);
    names_.erase(path.filename());
  }
  void sync_folder(const fs::path& /*folder*/) override {
    step();
    synced_names_ = names_;
  }

  fs::path folder_;
  std::map<ino_t, std::shared_ptr<File>> inodes_;
  Names names_;
  Names synced_names_;
};
