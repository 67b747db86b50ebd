#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "datafs/base/default_floats.hpp"
#include "datafs/io/archive/save.hpp"
#include "datafs/io/disk/cancellable.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs {

using namespace detail;

namespace {

// A folder of such a name would pass for a file of that format.
bool is_other_format(const std::string& extension) {
  static constexpr std::array known = {
      ".h5",    ".hdf5", ".hdf",    ".he5",     ".nc",   ".nc4",     ".cdf",  ".fits",  ".root",        ".bp",
      ".zarr",  ".mat",  ".xlsx",   ".xls",     ".ods",  ".parquet", ".pq",   ".arrow", ".feather",     ".orc",
      ".avro",  ".db",   ".sqlite", ".sqlite3", ".pkl",  ".pickle",  ".pt",   ".pth",   ".safetensors", ".rds",
      ".rdata", ".jld2", ".jsonl",  ".ndjson",  ".yaml", ".yml",     ".toml", ".xml",   ".html",        ".vtk",
      ".vtu",   ".png",  ".jpg",    ".pdf",     ".tif",  ".tiff",    ".tar",  ".tgz",   ".gz",          ".bz2",
      ".xz",    ".zst",  ".7z",     ".md",      ".tex"};
  return std::ranges::any_of(known, [&](const char* other) { return strcasecmp(other, extension.c_str()) == 0; });
}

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

NewFolders::NewFolders(const fs::path& file) {
  std::error_code error;
  for (fs::path folder = writable_path(file).parent_path(); !fs::exists(folder, error) && !error;
       folder = folder.parent_path()) {
    const std::string name = folder.filename();
    if (find_format(name) != nullptr || is_other_format(folder.extension()) || is_job_folder(folder.parent_path()))
      fail(std::errc::no_such_file_or_directory, "there is no folder '{}', and a new one would pass for data", name);
    innermost_first_.push_back(folder);
  }
  if (!innermost_first_.empty()) fs::create_directories(innermost_first_.front(), error);
  if (error) fail(static_cast<std::errc>(error.value()), "its folder cannot be made: {}", error.message());
}

NewFolders::~NewFolders() {
  for (const fs::path& folder : innermost_first_) rmdir(folder.c_str());
}

void detail::refuse_extension(const std::string& extension) {
  fail(Errc::unsupported,
       "datafs does not write {} files; use .zip, .npy, .csv, .tsv or .json, or end a folder's name with /", extension);
}

const Format* detail::format_to_write(const fs::path& path) {
  const Format* format = find_format(path.filename().string());
  if (format != nullptr && !format->is_written())
    fail(Errc::unsupported, "datafs reads {} files, but does not write them", format->extension);
  if (format == nullptr && is_other_format(path.extension())) refuse_extension(path.extension());
  return format;
}

void detail::save_locked(Pinned node, const Format* format, const WriteLock& lock, const SaveOptions& options,
                         const Outcome& outcome) {
  const DefaultFloats floats;
  if (format == nullptr) return save_folder(std::move(node), lock.target(), options);
  check_writable(lock.target());
  if (format->extension == ".pvd") {
    prune(node, options.keep);
    return save_pvd(std::move(node), lock.target());
  }
  Replacement file(lock.target());
  if (is_zip_name(format->extension)) {
    prune(node, options.keep);
    write_closed_run(file, {as_directory(std::move(node))}, outcome, options.compress);
    return publish_run(file);
  }
  write_as(*format, std::move(node), options, file.sink());
  file.publish();
}

void save(const Dir& dir, const fs::path& path, const SaveOptions& options) {
  save(holds_fields(path.filename().native()) ? pin_fields(dir) : dir.pin(), path, options);
}
void save(const Table& table, const fs::path& path, const SaveOptions& options) {
  save(table.to_directory(), path, options);
}

void save(Pinned node, const fs::path& path, const SaveOptions& options) {
  doing("save", path.string(), [&] {
    const Cancellable cancellable;
    const Format* format = format_to_write(path);
    const NewFolders folders(path);
    save_locked(std::move(node), format, WriteLock(path), options);
  });
}

}  // namespace datafs
