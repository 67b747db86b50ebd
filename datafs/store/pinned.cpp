#include "datafs/store/pinned.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/searching.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {
namespace {

void take_listing(Pinned& dir, Pinned&& listing, std::shared_ptr<const Source> rest) {
  dir.children = std::move(listing.children);
  if (listing.shared_meta) dir.shared_meta = std::move(listing.shared_meta);
  dir.source = std::move(rest);
}

void load_listing(Pinned& dir) {
  if (dir.is_directory() && dir.source) take_listing(dir, dir.source->listing(), nullptr);
}

void load_below(Pinned& dir, const Path& path, const Filter& keep, std::size_t depth, std::size_t levels) {
  if (!dir.is_directory() || depth >= levels) return;
  load_listing(dir);
  if (depth >= limits::depth && !dir.children.empty()) {
    detail::fail(Errc::too_large, "directories nest more than {} deep", limits::depth);
  }
  if (keep) {
    for (Pinned& child : dir.children) load_listing(child);  // the filter may ask for its metadata
    std::erase_if(dir.children, [&](const Pinned& child) { return !keep(path / child.name, child); });
  }
  for (Pinned& child : dir.children) {
    if (child.is_directory()) load_below(child, keep ? path / child.name : Path(), keep, depth + 1, levels);
  }
}

}  // namespace

std::string_view to_string(Kind kind) {
  return kind == Kind::directory ? "directory" : kind == Kind::value ? "value" : kind == Kind::file ? "file" : "none";
}

Pinned Source::listing() const { detail::fail(std::errc::not_a_directory, "it is not a directory"); }
Outline Source::outline() const { detail::fail(std::errc::is_a_directory, "it is a directory"); }
Array Source::elements() const { detail::fail(std::errc::is_a_directory, "it is a directory"); }

detail::RowMarks Source::missing_row_marks() const {
  const std::vector<RowRange> ranges = missing_rows();
  return {ranges, ranges.empty() ? 0 : outline().rows()};
}

detail::RowMarks detail::gaps_of(const Pinned& value) {
  return value.source ? value.source->missing_row_marks() : value.array.gaps();
}

Pinned Pinned::value(std::string name, Array array) {
  Pinned node;
  node.name = std::move(name);
  node.kind = Kind::value;
  node.array = std::move(array);
  return node;
}

const Meta& Pinned::meta() const {
  static const Meta& none = *new Meta(Meta::Object());  // destructors of statics still save
  return shared_meta ? *shared_meta : none;
}

void Pinned::set_meta(Meta meta) {
  shared_meta = meta.items().empty() ? nullptr : std::make_shared<const Meta>(std::move(meta));
}

void Pinned::expand(std::size_t depth) { load_below(*this, {}, {}, 0, depth); }

const Pinned* Pinned::find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Pinned::name);
  return found != children.end() ? &*found : nullptr;
}

bool detail::is_searchable(const Pinned& dir) {
  return dynamic_cast<const SearchableSource*>(dir.source.get()) != nullptr;
}

void detail::open_directory(Pinned& dir) {
  if (const auto* openable = dynamic_cast<const OpenableSource*>(dir.source.get())) {
    Pinned opened = openable->opened();
    std::shared_ptr<const Source> rest = std::move(opened.source);
    take_listing(dir, std::move(opened), std::move(rest));
  } else if (!is_searchable(dir)) {
    load_listing(dir);
  }
}

std::optional<Pinned> detail::search_or_list(Pinned& dir, std::string_view name) {
  open_directory(dir);
  const auto* searchable = dynamic_cast<const SearchableSource*>(dir.source.get());
  std::optional<Pinned> child = searchable != nullptr ? searchable->child(name) : std::nullopt;
  if (!child) load_listing(dir);
  return child;
}

void detail::prune(Pinned& top, const Filter& keep) { load_below(top, {}, keep, 0, Pinned::all_levels); }

void detail::check_names(const Pinned& dir) {
  std::unordered_set<std::string_view> names(dir.children.size());
  for (const Pinned& child : dir.children) {
    check_name(child.name);
    if (!names.insert(child.name).second) fail(std::errc::file_exists, "the name '{}' occurs twice", child.name);
  }
  for (const std::string_view name : names) {
    const std::string_view stem = name.substr(0, name.size() - npy_suffix.size());
    if (name.ends_with(npy_suffix) && names.contains(stem) && dir.find(stem)->kind == Kind::value)
      fail(Errc::bad_name, "'{}' would clash with its sibling '{}' in a snapshot", name, stem);
  }
}

std::size_t detail::count_nodes(const Pinned& node) {
  std::size_t count = 1;
  for (const Pinned& child : node.children) count += count_nodes(child);
  return count;
}

Pinned* detail::node_made_at(Pinned& top, const Path& path) {
  Pinned* node = &top;
  for (const std::string& name : path.names()) {
    if (!node->is_directory()) return nullptr;
    const auto child = std::ranges::find(node->children, name, &Pinned::name);
    node = child != node->children.end() ? &*child : &node->children.emplace_back(Pinned{.name = name});
  }
  return node;
}

Pinned detail::as_directory(Pinned node) {
  if (node.is_directory()) return node;
  Pinned dir;
  dir.children.push_back(std::move(node));
  return dir;
}

bool detail::is_hidden(const Meta& meta) {
  const Meta& hidden = meta["hidden"];
  return !hidden.is_null() && hidden != Meta(false) && hidden != Meta(0);
}

}  // namespace datafs
