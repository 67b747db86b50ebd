#include "datafs/job/detail/rank_file.hpp"

#include "datafs/io/journal/run.hpp"
#include "datafs/io/ranks/marks.hpp"

namespace datafs::detail {

void ValueMarks::mark(Pinned& node, bool is_whole_tree) {
  ById earlier;
  if (is_whole_tree) earlier.swap(marked_);
  mark_below(node, earlier);
}

void ValueMarks::mark_below(Pinned& node, ById& earlier) {
  for (Pinned& child : node.children) mark_below(child, earlier);
  if (node.kind != Kind::value || (!node.is_series && !node.meta().contains(block_key))) return;
  marked_.insert(earlier.extract(node.id));
  Marked& known = marked_[node.id];
  const std::uint32_t version = node.is_series ? 0 : node.rewrites;
  if (!known.marked || known.own != node.shared_meta || known.is_series != node.is_series || known.version != version) {
    Meta meta = node.meta();
    meta.set(node.is_series ? series_key : version_key, node.is_series ? Meta(true) : Meta(version));
    known = {node.shared_meta, std::make_shared<const Meta>(std::move(meta)), node.is_series, version};
  }
  node.shared_meta = known.marked;
}

void remove_marks(Pinned& node) {
  for (Pinned& child : node.children) remove_marks(child);
  if (!node.meta().contains(series_key) && !node.meta().contains(version_key)) return;
  Meta meta = node.meta();
  node.is_series = meta.erase(series_key);
  meta.erase(version_key);
  node.set_meta(std::move(meta));
}

RankFile::RankFile(const fs::path& path) : path(path) {
  doing("read", path.string(), [&] {
    if (std::error_code ignored; !fs::exists(path, ignored))
      fail(std::errc::no_such_file_or_directory, "this file of the job is missing");
    const Import import({.map = false});
    Run run(disk_file(path, import), import);
    run.require_whole();
    Instants<Pinned> instants = run.instants();
    for (auto& [number, tree] : instants.checkpoints) {
      is_at_start = number == 1;
      remove_marks(tree);
      checkpoints.push_back(std::move(tree));
    }
    for_each_value_below(instants.present,
                         [&](const Path&, const Pinned& value) { holds_rows |= value.outline().rows() != 0; });
  });
}

const Pinned& RankFile::checkpoint(std::uint64_t serial) const {
  const auto found = std::ranges::find(checkpoints, serial, checkpoint_serial);
  if (found != checkpoints.end()) return *found;
  throw Error(make_error_code(Errc::damaged), "read", path.string(),
              fmt::format("it lacks the job's checkpoint {}", serial));
}

void for_each_value_below(const Pinned& dir, const std::function<void(const Path&, const Pinned&)>& use,
                          const Path& path) {
  for (const Pinned& child : dir.children) {
    if (child.kind == Kind::value) use(path / child.name, child);
    if (child.is_directory()) for_each_value_below(child, use, path / child.name);
  }
}

}  // namespace datafs::detail
