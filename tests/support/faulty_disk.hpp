#pragma once

#include <sys/stat.h>

#include <map>
#include <random>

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

  /// What may be found after a crash now: everything; only synced bytes, under the present names or under synced ones;
  /// and those with some of the pages that have been written since.
  std::vector<Files> after_crash() {
    std::vector<Files> states(5);
    for (const auto& [name, file] : names_) {
      states[0][name] = read_bytes(folder_ / name);
      states[1][name] = file->synced;
      for (Files& state : std::span(states).last(2)) state[name] = with_some_unsynced(*file);
    }
    for (const auto& [name, file] : synced_names_) states[2][name] = file->synced;
    return states;
  }

  /// Called before each step; it fails the step by returning true.
  std::function<bool()> before_step = [] { return false; };

 private:
  struct File {
    std::string synced;
    std::vector<std::pair<std::uint64_t, std::string>> unsynced;  // each within a page
  };
  using Names = std::map<std::string, std::shared_ptr<File>>;

  static ino_t inode_of(const detail::Fd& file) {
    struct stat status {};
    fstat(file.get(), &status);
    return status.st_ino;
  }
  std::string with_some_unsynced(const File& file) {
    std::string bytes = file.synced;
    for (const auto& [offset, written] : file.unsynced) {
      if (random_() % 2 == 0) continue;
      bytes.resize(std::max(bytes.size(), offset + written.size()));
      bytes.replace(offset, written.size(), written);
    }
    return bytes;
  }
  void write_pages(const detail::Fd& file, std::uint64_t offset, std::string_view bytes) {
    Disk::write(file, offset, bytes);
    for (std::string_view some; !bytes.empty(); offset += some.size(), bytes.remove_prefix(some.size())) {
      some = bytes.substr(0, page - offset % page);
      inodes_.at(inode_of(file))->unsynced.emplace_back(offset, some);
    }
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
    const std::uint64_t cut = std::max(offset, (offset + bytes.size() / 2) / page * page) - offset;
    write_pages(file, offset, bytes.substr(0, cut));
    step();
    write_pages(file, offset + cut, bytes.substr(cut));
  }
  void sync(const detail::Fd& file) override {
    step();
    *inodes_.at(inode_of(file)) = {read_bytes(fmt::format("/proc/self/fd/{}", file.get()))};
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

  static constexpr std::uint64_t page = 4096;
  std::mt19937 random_{1};
  fs::path folder_;
  std::map<ino_t, std::shared_ptr<File>> inodes_;
  Names names_;
  Names synced_names_;
};
