#include "datafs/catalog/detail/stray_zips.hpp"

#include <algorithm>

#include "datafs/catalog/levels.hpp"
#include "datafs/io/status.hpp"
#include "datafs/model/schema.hpp"

namespace datafs::detail {
namespace {

bool has_node_of_kind(Pinned node, Kind kind) {
  if (!node.is_directory()) return node.kind == kind;
  node.expand(1);
  return std::ranges::any_of(node.children, [&](const Pinned& child) { return has_node_of_kind(child, kind); });
}

bool is_sign_of_a_run(const Pinned& child) {
  if (child.is_directory()) return std::ranges::count(parameter_directories(), child.name) != 0;
  return child.kind == Kind::value && conventional_role(child.name) == Role::index;
}

ZipContents::Content content_of_zip(Files& files, const std::string& zip) {
  using Content = ZipContents::Content;
  if (state_of_run(files, zip).value_or(RunState::finished) != RunState::finished) return Content::run;
  Pinned top = files.open(zip);
  top.expand(1);
  if (!has_node_of_kind(top, Kind::value)) return has_node_of_kind(top, Kind::file) ? Content::files : Content::run;
  const bool is_a_run = std::ranges::any_of(top.children, is_sign_of_a_run) || !find_levels(files, zip).empty();
  return is_a_run ? Content::run : Content::values;
}

}  // namespace

ZipContents::Content ZipContents::of(const Path& zip) try {
  constexpr std::size_t most_with_values = 8;
  if (const auto known = by_name_.find(zip.filename()); known != by_name_.end()) return known->second;
  if (names_with_values_ == most_with_values) return Content::run;
  Files quiet = files_.for_another_thread([](const std::string& /*message*/) {});
  const Content content = by_name_[zip.filename()] = content_of_zip(quiet, zip.string());
  if (content != Content::files) ++names_with_values_;
  return content;
} catch (const Error&) {
  return Content::run;  // its row says why
}

}  // namespace datafs::detail
