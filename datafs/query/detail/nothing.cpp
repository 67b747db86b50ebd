#include "datafs/query/detail/nothing.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace datafs::detail {
namespace {

bool has_files_but_no_columns(Files& files, const std::string& folder) {
  return !files.list(folder).empty() && table(files.open(folder, OpenAs::table)).columns() == 0;
}

// Nothing if it has numbers, or is a snapshot or an array, which may well be empty.
std::optional<std::string> why_without_numbers(Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  const Format* format = find_format(path);
  const bool is_binary =
      format != nullptr && (format->extension == ".zip" || format->extension == ".npz" || format->gives == Kind::value);
  const bool is_node =
      format == nullptr && (split.is_folder || !split.inner.empty()) && files.open(path).kind != Kind::file;
  if (is_node && split.inner.empty() && has_files_but_no_columns(files, path))
    return "none of its files is a table by its extension; `datafs runs` finds the runs in a folder, and a glob names "
           "them";
  if (is_binary || is_node) return std::nullopt;
  if (std::error_code ignored; !std::filesystem::is_regular_file(split.on_disk, ignored))
    return "it has no numbers";  // a pipe is read once
  const Table all = table(files.open(path, OpenAs::table));
  if (all.rows() == 0) return "it has no rows";
  for (std::size_t c = 0; c < all.columns(); ++c) {
    if (all.source(c).outline().dtype != DType::string) return std::nullopt;
  }
  return fmt::format("all its columns are text: {}; `datafs check` says how it was understood",
                     abridged(fmt::format("{}", fmt::join(all.names(), ", ")), 200));
}

}  // namespace

void refuse_text_without_numbers(Files& files, const Query& query, const char* verb) {
  Files quiet = files.for_another_thread([](const std::string& /*said_already*/) {});
  std::optional<std::string> first;
  for (const std::string& path : query.paths) {
    const std::optional<std::string> why = why_without_numbers(quiet, path);
    if (!why) return;
    if (!first) first = why;
  }
  if (first) throw Error(Errc::wrong_type, verb, query.paths.front(), *first);
}

}  // namespace datafs::detail
