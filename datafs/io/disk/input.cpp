#include "datafs/io/disk/input.hpp"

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
    const SharedFilePtr file = SharedFile::at(path_);
    const Reader reader(file, mapping_for(map_, *file));
    // The files of /proc and /sys do not know their sizes.
    return reader.size() <= page_size() ? Reader(read_to_end(*file->descriptor())) : reader.detached_if_cheap();
  }

  Bytes head(std::size_t most) const override {
    const Reader reader(SharedFile::at(path_));
    return reader.read(0, std::min<std::uint64_t>(most, reader.size()));
  }

 private:
  std::string label_;
  fs::path path_;
  std::uint64_t size_;
  Time modified_;
  std::optional<bool> map_;
};

bool is_bookkeeping(const fs::path& path) {
  const std::string name = path.filename();
  const std::string extension = path.extension();
  std::error_code ignored;
  if (extension == ".journal") return fs::exists(path.parent_path() / path.stem(), ignored);
  return name.starts_with('.') && (extension == ".lock" || extension == ".next" || extension == ".tmp") &&
         name.find(".zip.") != std::string::npos;
}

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
    std::vector<FolderEntry> entries;
    std::error_code error;
    for (fs::directory_iterator it(path_, error); !error && it != fs::directory_iterator(); it.increment(error)) {
      const std::string name = it->path().filename();
      const fs::path shown = fs::path(label_) / name;
      struct stat status {};
      if (import_.fence && it->is_symlink(error) && import_.is_fenced_off(it->path())) continue;
      const bool found = stat(it->path().c_str(), &status) == 0;
      if (found && S_ISREG(status.st_mode)) {
        entries.push_back({name, std::make_shared<DiskFile>(shown, it->path(), status, import_.options->map), nullptr});
      } else if (found && S_ISDIR(status.st_mode) &&
                 std::ranges::count(ancestors_, std::pair(status.st_dev, status.st_ino)) == 0) {
        entries.push_back(
            {name, nullptr, std::make_shared<DiskFolder>(shown, it->path(), status, import_, ancestors_)});
      } else if (it->is_symlink(error) || found) {
        import_.warn(fmt::format("'{}' is left out: it is a special file, or a link that leads nowhere or in a circle",
                                 shown.string()));
      }
      error.clear();
    }
    if (error) fail(static_cast<std::errc>(error.value()), "{}", error.message());
    // A copy of a snapshot has no such files, but may have plain files with such names.
    if (std::ranges::count(entries, sidecar_name, &FolderEntry::name) == 0) {
      std::erase_if(entries,
                    [&](const FolderEntry& entry) { return entry.file && is_bookkeeping(path_ / entry.name); });
    }
    std::ranges::sort(entries, comes_naturally_before, &FolderEntry::name);
    return entries;
  }

 private:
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
  return name.size() >= size && strncasecmp(&name[name.size() - size], extension.data(), size) == 0;
}

Time time_of(const struct stat& status) {
  return Time(std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

FileStamp stamp_of(const fs::path& path) {
  const struct stat status = status_of(path);
  return {status.st_ino, status.st_size, time_of(status)};
}

FileStamp stamp_if_there(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? FileStamp(status.st_ino, status.st_size, time_of(status)) : FileStamp();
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

FilePtr opened_file(std::string label, Reader reader, Time modified) {
  return std::make_shared<OpenedFile>(std::move(label), std::move(reader), modified);
}

FilePtr memory_file(std::string label, Bytes bytes) { return opened_file(std::move(label), Reader(std::move(bytes))); }

}  // namespace datafs::detail
