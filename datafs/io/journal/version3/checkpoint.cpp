#include "datafs/io/journal/version3/checkpoint.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/store/detail/trees.hpp"

namespace datafs::detail::version3 {
namespace {

constexpr std::string_view checkpoint_key = "datafs.checkpoint";

class FirstRows final : public Source {
 public:
  FirstRows(Pinned whole, std::size_t rows) : whole_(std::move(whole)), rows_(rows) {
    if (whole_.is_directory() || whole_.outline().shape.empty() || rows > whole_.outline().rows())
      fail(Errc::damaged, "its checkpoint has more rows of '{}' than there are", whole_.name);
  }

  Outline outline() const override {
    Outline first = whole_.outline();
    first.shape.front() = rows_;
    return first;
  }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override { return gaps_of(whole_).slice(0, rows_); }
  Array elements() const override { return whole_.elements().slice(0, rows_); }

 private:
  Pinned whole_;
  std::size_t rows_;
};

// Finds children by name in constant time.
class ChildIndex {
 public:
  explicit ChildIndex(const Pinned& dir) {
    for (const Pinned& child : dir.children) children_.emplace(child.name, &child);
  }
  const Pinned* find(std::string_view name) const {
    const auto found = children_.find(name);
    return found != children_.end() ? found->second : nullptr;
  }

 private:
  std::unordered_map<std::string_view, const Pinned*> children_;
};

}  // namespace

std::optional<Pinned> take_checkpoint(Pinned& snapshot) {
  const auto found = std::ranges::find(snapshot.children, checkpoint_name, &Pinned::name);
  if (found == snapshot.children.end()) return std::nullopt;
  found->expand(1);
  if (!found->meta().contains(checkpoint_key)) return std::nullopt;
  Pinned differences = std::move(*found);
  snapshot.children.erase(found);
  return differences;
}

Pinned apply_checkpoint(const Pinned& snapshot, Pinned differences) {
  differences.expand(1);
  const Meta& meta = differences.meta();
  Pinned then{.name = differences.name, .shared_meta = snapshot.shared_meta};
  if (meta.contains("meta")) then.set_meta(meta["meta"]);
  std::vector<std::string> names;
  for (const Meta& name : meta["children"].list()) names.push_back(name.as<std::string>());
  for (const Pinned& child : meta.contains("children") ? std::span<const Pinned>() : snapshot.children)
    names.push_back(child.name);
  const ChildIndex present(snapshot);
  const ChildIndex own(differences);
  const std::unordered_map<std::string, Meta> rows(meta["rows"].items().begin(), meta["rows"].items().end());
  const std::unordered_map<std::string, Meta> metas(meta["metas"].items().begin(), meta["metas"].items().end());
  for (const std::string& name : names) {
    const Pinned* other = present.find(name);
    const Pinned* given = own.find(name);
    if (given != nullptr && given->is_directory()) {
      then.children.push_back(apply_checkpoint(other != nullptr && other->is_directory() ? *other : Pinned(), *given));
      continue;
    }
    if (given == nullptr && other == nullptr) fail(Errc::damaged, "its checkpoint has '{}', which is not there", name);
    Pinned& child = then.children.emplace_back(given != nullptr ? *given : *other);
    if (rows.contains(name)) child.source = std::make_shared<FirstRows>(child, rows.at(name).as<std::size_t>());
    if (metas.contains(name)) child.set_meta(metas.at(name));
  }
  return then;
}

}  // namespace datafs::detail::version3
