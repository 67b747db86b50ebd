#include "datafs/io/disk/input.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "datafs/base/text.hpp"
#include "datafs/io/disk/natural_order.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

// Smaller files are read whole, so that thousands of them hold neither descriptors nor mappings.
constexpr std::uint64_t small_file = 64 << 10;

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
  OpenedFile(std::string label, Reader reader) : label_(std::move(label)), reader_(std::move(reader)) {}
  std::string label() const override { return label_; }
  std::uint64_t size() const override { return reader_.size(); }
  Reader open() const override { return reader_; }

 private:
  std::string label_;
  Reader reader_;
};

class DiskFile final : public File {
 public:
  DiskFile(std::string label, fs::path path, const struct stat& status, bool map)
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
    auto [file, size] = open_file();
    if (size <= small_file) return Reader(read_to_end(file));
    void* base =
        map_ && is_on_local_disk(file) ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
    if (base == MAP_FAILED) return {std::move(file), size};
    const std::shared_ptr<const void> mapping(base, [length = size](void* address) { munmap(address, length); });
    return Reader(Bytes::adopt(mapping, base, size), true);
  }

  Bytes head(std::size_t most) const override {
    auto [file, size] = open_file();
    return Reader(std::move(file), size).read(0, std::min<std::uint64_t>(most, size));
  }

 private:
  std::pair<Fd, std::uint64_t> open_file() const {
    Fd file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (fstat(file.get(), &status) != 0) fail_errno();
    return {std::move(file), static_cast<std::uint64_t>(status.st_size)};
  }

  std::string label_;
  fs::path path_;
  std::uint64_t size_;
  Time modified_;
  bool map_;
};

bool is_bookkeeping(const fs::path& path) {
  const std::string name = path.filename();
  const std::string extension = path.extension();
  std::error_code ignored;
  if (extension == ".journal") return fs::exists(path.parent_path() / path.stem(), ignored);
  return name.starts_with('.') && (extension == ".lock" || extension == ".tmp") &&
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

void Reader::check_range(std::uint64_t offset, std::uint64_t size) const {
  if (offset > size_ || size > size_ - offset) fail(Errc::damaged, "it ends early, after {} bytes", size_);
}

Reader Reader::part(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size);
  Reader part = from(offset);
  part.size_ = size;
  return part;
}

Bytes Reader::read(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size);
  if (!file_) return bytes_.slice(start_ + offset, size);
  Buffer buffer(size);
  read(offset, {buffer.edit(), size});
  return buffer.bytes();
}

void Reader::read(std::uint64_t offset, std::span<char> out) const {
  check_range(offset, out.size());
  offset += start_;
  if (!file_) {
    std::copy_n(bytes_.data() + offset, out.size(), out.data());
    return;
  }
  while (!out.empty()) {
    const ssize_t got = pread(file_->get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_errno();
    if (got == 0) fail(Errc::damaged, "the file was cut short while it was open");
    out = out.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
}

Reader Reader::from(std::uint64_t offset) const {
  check_range(offset, 0);
  Reader rest = *this;
  rest.start_ += offset;
  rest.size_ -= offset;
  return rest;
}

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

FilePtr opened_file(std::string label, Reader reader) {
  return std::make_shared<OpenedFile>(std::move(label), std::move(reader));
}

FilePtr memory_file(std::string label, Bytes bytes) { return opened_file(std::move(label), Reader(std::move(bytes))); }

bool is_on_local_disk(const Fd& file) {
  constexpr std::uint32_t zfs = 0x2FC12FC1;
  constexpr std::array<std::uint32_t, 8> local = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,      SQUASHFS_MAGIC,  OVERLAYFS_SUPER_MAGIC, zfs};
  struct statfs system {};
  return fstatfs(file.get(), &system) == 0 && std::ranges::count(local, static_cast<std::uint32_t>(system.f_type)) != 0;
}

}  // namespace datafs::detail
