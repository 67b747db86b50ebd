#include "datafs/io/disk/input.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "datafs/base/text.hpp"
#include "datafs/io/disk/natural_order.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

Bytes read_to_end(const Fd& file) {
  Buffer all;
  std::array<char, 1 << 16> piece;
  for (;;) {
    const ssize_t got = read(file.get(), piece.data(), piece.size());
    if (got == 0) return all.bytes();
    if (got < 0 && errno != EINTR) fail_errno();
    if (got > 0) all.append({piece.data(), static_cast<std::size_t>(got)});
  }
}

class OpenedFile final : public File {
 public:
  OpenedFile(std::string label, Reader reader, Time modified)
      : label_(std::move(label)), reader_(std::move(reader)), modified_(modified) {}
  std::string label() const override { return label_; }
  std::uint64_t size() const override { return reader_.size(); }
  Time modified() const override { return modified_; }
  Reader open() const override { return reader_; }
  bool reads_in_part() const override { return true; }

 private:
  std::string label_;
  Reader reader_;
  Time modified_;
};

class DiskFile final : public File {
 public:
  DiskFile(std::string label, fs::path path, const struct stat& status, std::optional<bool> map)
      : label_(std::move(label)),
        path_(std::move(path)),
        size_(static_cast<std::uint64_t>(status.st_size)),
        modified_(time_of(status)),
        map_(map) {}

  std::string label() const override { return label_; }
  std::uint64_t size() const override { return size_; }
  Time modified() const override { return modified_; }
  const fs::path* disk_path() const override { return &path_; }

  Reader open() const override {
    const Reader reader = Reader::at(path_, map_);
    // The files of /proc and /sys do not know their sizes.
    if (reader.size() <= page_size()) return Reader(read_to_end(*reader.whole_file()->descriptor()));
    return reader.detached_if_cheap();
  }
  bool reads_in_part() const override { return true; }

  Bytes head(std::size_t most) const override {
    const Reader reader = Reader::at(path_);
    return reader.read(0, std::min<std::uint64_t>(most, reader.size()));
  }

 private:
  std::string label_;
  fs::path path_;
  std::uint64_t size_;
  Time modified_;
  std::optional<bool> map_;
};

bool is_bookkeeping(const fs::path& folder, const std::string& name) {
  constexpr std::string_view journal = ".journal";
  std::error_code ignored;
  if (name.ends_with(journal) && name != journal)
    return fs::exists(folder / name.substr(0, name.size() - journal.size()), ignored);
  return name.starts_with('.') && (name.ends_with(".lock") || name.ends_with(".next") || name.ends_with(".tmp")) &&
         name.find(".zip.") != std::string::npos;
}

struct FolderCloser {
  void operator()(DIR* folder) const { closedir(folder); }
};

class DiskFolder final : public Folder {
 public:
  using Ancestors = std::vector<std::pair<dev_t, ino_t>>;

  DiskFolder(std::string label, fs::path path, const struct stat& status, Import import, Ancestors ancestors)
      : label_(std::move(label)),
        path_(std::move(path)),
        modified_(time_of(status)),
        import_(std::move(import)),
        ancestors_(std::move(ancestors)) {
    ancestors_.emplace_back(status.st_dev, status.st_ino);
  }
  std::string label() const override { return label_; }
  Time modified() const override { return modified_; }

  std::vector<FolderEntry> list() const override {
    return listed<FolderEntry>(true, [&](std::string name, const struct stat& status) -> FolderEntry {
      const std::string shown = (Path(label_) / name).string();
      const fs::path path = path_ / name;
      if (S_ISREG(status.st_mode))
        return {std::move(name), std::make_shared<DiskFile>(shown, path, status, import_.options->map), nullptr};
      return {std::move(name), nullptr, std::make_shared<DiskFolder>(shown, path, status, import_, ancestors_)};
    });
  }

  std::vector<DirEntry> names() const {
    return listed<DirEntry>(false, [](std::string name, const struct stat& status) {
      return DirEntry{{}, std::move(name), S_ISREG(status.st_mode) ? Kind::file : Kind::directory};
    });
  }

 private:
  // Without `needs_status`, `make` may be told only the type of a regular file.
  template <class Entry, class Make>
  std::vector<Entry> listed(bool needs_status, Make make) const {
    const std::unique_ptr<DIR, FolderCloser> folder(opendir(path_.c_str()));
    if (!folder) fail_errno();
    std::vector<Entry> entries;
    std::vector<std::string> bookkeeping;
    while (const dirent* entry = next_entry(folder.get())) {
      std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      struct stat status {};
      status.st_mode = S_IFREG;
      if ((needs_status || entry->d_type != DT_REG) && !look_at(dirfd(folder.get()), name, status)) continue;
      if (S_ISREG(status.st_mode) && is_bookkeeping(path_, name)) bookkeeping.push_back(name);
      entries.push_back(make(std::move(name), status));
    }
    // A copy of a snapshot has no such files, but may have plain files with such names.
    if (!bookkeeping.empty() && std::ranges::count(entries, sidecar_name, &Entry::name) == 0) {
      std::ranges::sort(bookkeeping);
      std::erase_if(entries, [&](const Entry& entry) { return std::ranges::binary_search(bookkeeping, entry.name); });
    }
    std::ranges::sort(entries, comes_naturally_before, &Entry::name);
    return entries;
  }

  static const dirent* next_entry(DIR* folder) {
    errno = 0;
    const dirent* entry = readdir(folder);
    if (entry == nullptr && errno != 0) fail_errno();
    return entry;
  }

  // Returns whether it is a file or a folder that belongs in the listing.
  bool look_at(int folder, const std::string& name, struct stat& status) const {
    if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
    const bool is_link = S_ISLNK(status.st_mode);
    if (is_link && import_.is_fenced_off(path_ / name)) return false;
    if (!is_link || fstatat(folder, name.c_str(), &status, 0) == 0) {
      const bool is_above = std::ranges::count(ancestors_, std::pair(status.st_dev, status.st_ino)) != 0;
      if (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && !is_above)) return true;
    }
    import_.warn(fmt::format("'{}' is left out: it is a special file, or a link that leads nowhere or in a circle",
                             (Path(label_) / name).string()));
    return false;
  }

  std::string label_;
  fs::path path_;
  Time modified_;
  Import import_;
  Ancestors ancestors_;
};

struct stat status_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_errno();
  return status;
}

}  // namespace

Bytes File::head(std::size_t size) const {
  const Reader reader = open();
  return reader.read(0, std::min<std::uint64_t>(size, reader.size()));
}

void Import::warn(const std::string& message) const {
  if (options->warn) {
    options->warn(abridged(message));
  } else {
    print_warning("warning: " + message);
  }
}

bool Import::is_fenced_off(const fs::path& path) const {
  if (!fence) return false;
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error || std::ranges::mismatch(*fence, real).in1 != fence->end();
}

bool has_extension(std::string_view name, std::string_view extension) {
  const std::size_t size = extension.size();
  constexpr char lower_case = 0x20;
  // Most differ in their last letter, and each name is tried on every format.
  if (name.size() < size || (size != 0 && (name.back() | lower_case) != (extension.back() | lower_case))) return false;
  return strncasecmp(&name[name.size() - size], extension.data(), size) == 0;
}

Time time_of(const struct stat& status) {
  return Time(std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

bool is_recent(Time modified, std::chrono::seconds patience) {
  return std::chrono::abs(Time::clock::now() - modified) < patience;
}

FileStamp stamp_of(const struct stat& status) { return {status.st_ino, status.st_size, time_of(status)}; }
FileStamp stamp_of(const fs::path& path) { return stamp_of(status_of(path)); }

FileStamp stamp_if_there(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? stamp_of(status) : FileStamp();
}

FilePtr disk_file(const fs::path& path, const Import& import, const std::string& label) {
  const struct stat status = status_of(path);
  if (S_ISREG(status.st_mode)) {
    return std::make_shared<DiskFile>(label.empty() ? path.string() : label, fs::absolute(path), status,
                                      import.options->map);
  }
  return memory_file(path, read_to_end(Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC))));
}

FolderPtr disk_folder(const fs::path& path, const Import& import) {
  return std::make_shared<DiskFolder>(path, fs::absolute(path), status_of(path), import, DiskFolder::Ancestors());
}

std::vector<DirEntry> list_disk_folder(const fs::path& path, const Import& import) {
  return DiskFolder(path, path, status_of(path), import, {}).names();
}

FilePtr opened_file(std::string label, Reader reader, Time modified) {
  return std::make_shared<OpenedFile>(std::move(label), std::move(reader), modified);
}

FilePtr memory_file(std::string label, Bytes bytes) { return opened_file(std::move(label), Reader(std::move(bytes))); }

}  // namespace datafs::detail
