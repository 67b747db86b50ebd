// The table of folder formats.
#include <algorithm>
#include <atomic>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/foreign.hpp"
#include "datafs/io/folder_format.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs {

using namespace detail;

namespace {

// A list that only grows, so that readers take no lock.
struct KnownFolderFormat {
  FolderFormat format;
  const KnownFolderFormat* earlier;
};
std::atomic<const KnownFolderFormat*> last_folder_format = nullptr;

const FolderFormat* find_known(const std::function<bool(const FolderFormat&)>& is_it) {
  for (const KnownFolderFormat* known = last_folder_format; known != nullptr; known = known->earlier) {
    if (is_it(known->format)) return &known->format;
  }
  return nullptr;
}

std::string last_name_of(const SplitPath& split) {
  if (!split.inner.empty()) return split.inner.back();
  return Path(std::filesystem::absolute(split.on_disk / "").lexically_normal().parent_path().string()).filename();
}

// `table` is the name of a folder in the run's, or empty.
std::optional<Pinned> read_in_run(Files& files, const Path& run, const std::string& table, const Path& below) {
  const auto has_it = [&](const FolderFormat& format) { return format.tables.contains(table); };
  const FolderFormat* format = find_known(has_it) != nullptr ? find_folder_format(files, run) : nullptr;
  if (format == nullptr || !has_it(*format)) return std::nullopt;
  const DefaultFloats floats;
  return doing("read", run.string(),
               [&] { return throwing_only_errors([&] { return format->tables.at(table)(files, run, below); }); });
}

}  // namespace

void register_folder_format(FolderFormat format) {
  if (!format.recognises) fail(std::errc::invalid_argument, "a folder format must say which folders it recognises");
  if (find_known([&](const FolderFormat& other) { return other.program == format.program; }) != nullptr) return;
  auto* added = new KnownFolderFormat{std::move(format), last_folder_format};
  while (!last_folder_format.compare_exchange_weak(added->earlier, added)) {
  }
}

const FolderFormat* find_folder_format(Files& files, const Path& path) try {
  if (last_folder_format == nullptr) return nullptr;
  const SplitPath split = files.split(path.string());
  const bool is_on_disk = split.is_folder && split.inner.empty();
  const bool is_in_archive = !split.is_folder && !split.inner.empty() && find_format(split.inner.back()) == nullptr;
  if (!is_on_disk && !is_in_archive) return nullptr;
  const FolderFormat::Has has = [&](const std::string& below) {
    std::error_code ignored;
    return is_on_disk ? std::filesystem::exists(split.on_disk / below, ignored)
                      : files.find((path / below).string()).has_value();
  };
  const std::string name = last_name_of(split);
  return find_known([&](const FolderFormat& format) { return format.recognises(name, has); });
} catch (const Error&) {
  return nullptr;  // whoever opens the path learns why
}

std::optional<Pinned> read_folder_table(Files& files, const Path& path) {
  if (path.empty()) return std::nullopt;
  std::optional<Pinned> table = read_in_run(files, path, "", {});
  Path below;
  for (Path folder = path; !table && !folder.filename().empty() && folder.filename() != "..";
       folder = folder.parent_path()) {
    table = read_in_run(files, folder.parent_path(), folder.filename(), below);
    below = below.empty() ? Path(folder.filename()) : Path(folder.filename()) / below;
  }
  if (table) table->name = legal_name(last_name_of(files.split(path.string())));
  return table;
}

}  // namespace datafs
