#include <sys/stat.h>

#include "datafs/io/detail/formats.hpp"
#include "datafs/io/detail/layout.hpp"
#include "datafs/io/detail/save.hpp"
#include "datafs/io/journal/file.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/default_floats.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs {

using namespace detail;

namespace {

void save_folder(Pinned node, const fs::path& target, const SaveOptions& options) {
  std::error_code ignored;
  if (fs::exists(target, ignored) && !(fs::is_directory(target, ignored) && fs::is_empty(target, ignored))) {
    fail(std::errc::file_exists, "it exists, and is not an empty folder");
  }
  prune(node, options.keep);
  const fs::path temporary = hidden_beside(target, "tmp");
  fs::remove_all(temporary, ignored);
  try {
    if (mkdir(temporary.c_str(), 0777) != 0) fail_errno();
    write_folder(as_directory(std::move(node)), temporary);
    disk().rename(temporary, target);
  } catch (...) {
    fs::remove_all(temporary, ignored);
    throw;
  }
  disk().sync_folder(target.parent_path());
}

}  // namespace

const Format* detail::format_to_write(const fs::path& path) {
  const Format* format = find_format(path.filename().string());
  if (format != nullptr && !format->is_written())
    fail(Errc::unsupported, "datafs reads {} files, but does not write them", format->extension);
  return format;
}

void detail::save_locked(Pinned node, const Format* format, const WriteLock& lock, const SaveOptions& options) {
  const DefaultFloats floats;
  if (format == nullptr) return save_folder(std::move(node), lock.target(), options);
  Replacement file(lock.target());
  if (is_zip_name(format->extension)) {
    prune(node, options.keep);
    return publish_snapshot(file, write_zip(as_directory(std::move(node)), options.compress, file.sink()));
  }
  write_as(*format, std::move(node), options, file.sink());
  file.publish();
}

void save(const Dir& dir, const fs::path& path, const SaveOptions& options) { save(dir.pin(), path, options); }
void save(const Table& table, const fs::path& path, const SaveOptions& options) {
  save(table.to_directory(), path, options);
}

void save(Pinned node, const fs::path& path, const SaveOptions& options) {
  doing("save", path.string(), [&] {
    const Format* format = format_to_write(path);
    save_locked(std::move(node), format, WriteLock(path), options);
  });
}

}  // namespace datafs
