#include "datafs/io/ranks/shares.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "datafs/io/disk/parts.hpp"
#include "datafs/io/ranks/blocks.hpp"
#include "datafs/io/ranks/marks.hpp"

namespace datafs::detail {
namespace {

// It keeps its place, so that the rest of the job stays readable.
class UnjoinableValue final : public Source {
 public:
  explicit UnjoinableValue(Error error) : error_(std::move(error)) {}
  Outline outline() const override { throw error_; }
  Array elements() const override { throw error_; }

 private:
  Error error_;
};

bool is_key_of_the_job(std::string_view key) {
  constexpr std::array<std::string_view, 7> keys = {job_checkpoint_key, lacking_key, block_key,         series_key,
                                                    version_key,        carried_key, "datafs.open_rows"};
  return std::ranges::count(keys, key) != 0;
}

bool any_share_has(const SharedNode& node, std::string_view key) {
  return std::ranges::any_of(node.shares, [&](const Share& share) { return share.either().meta().contains(key); });
}

}  // namespace

bool StretchTrees::is_settled() const { return std::ranges::all_of(ranks, &RankTrees::is_complete); }

SharedNode SharedNode::top_of(JobTrees trees) {
  SharedNode top{std::make_shared<const JobTrees>(std::move(trees))};
  for (std::size_t s = 0; s < top.job->stretches.size(); ++s) {
    const StretchTrees& stretch = top.job->stretches[s];
    for (std::size_t rank = 0; rank < stretch.ranks.size(); ++rank) {
      const RankTrees& own = stretch.ranks[rank];
      Share share{s, rank, &own.present, own.checkpoint ? &*own.checkpoint : nullptr};
      if (stretch.set_values == StretchTrees::SetValues::present) share.set = share.present;
      if (stretch.set_values == StretchTrees::SetValues::at_checkpoint) share.set = share.checkpoint;
      top.shares.push_back(share);
    }
  }
  return top;
}

Kind SharedNode::kind() const {
  const Kind first = shares.empty() ? Kind::directory : shares.front().either().kind;
  const auto agrees = [&](const Share& share) {
    return share.either().kind == first && (share.set == nullptr || share.set->kind == first);
  };
  return std::ranges::all_of(shares, agrees) ? first : Kind::none;
}

bool SharedNode::is_series() const { return kind() == Kind::value && any_share_has(*this, series_key); }
bool SharedNode::is_placed() const { return kind() == Kind::value && any_share_has(*this, block_key); }

Meta SharedNode::meta() const {
  Meta joined = Meta::Object();
  for (std::size_t stretch = job->stretches.size(); stretch-- > 0;) {
    for (const Share& share : of_stretch(stretch)) {
      for (const auto& [key, value] : share.either().meta().items()) {
        if (!is_key_of_the_job(key) && !joined.contains(key)) joined.set(key, value);
      }
    }
  }
  return joined;
}

Pinned SharedNode::blank() const {
  Pinned node{.name = name(), .kind = kind() == Kind::none ? Kind::value : kind()};
  for (const Share& share : shares) node.modified = std::max(node.modified, share.either().modified);
  node.set_meta(meta());
  return node;
}

std::span<const Share> SharedNode::of_stretch(std::size_t stretch) const {
  return {std::ranges::lower_bound(shares, stretch, {}, &Share::stretch),
          std::ranges::upper_bound(shares, stretch, {}, &Share::stretch)};
}

std::vector<Share> SharedNode::set_shares() const {
  std::vector<Share> found;
  for (const Share& share : shares) {
    if (share.set == nullptr) continue;
    if (!found.empty() && found.back().stretch != share.stretch) found.clear();
    found.push_back(share);
  }
  return found;
}

std::vector<SharedNode> SharedNode::children() const {
  std::vector<SharedNode> all;
  std::unordered_map<std::string_view, std::size_t> positions;
  const auto share_in = [&](const Pinned& child, const Share& above) -> Share& {
    const auto [position, is_new] = positions.try_emplace(child.name, all.size());
    if (is_new) all.push_back({job, path / child.name});
    std::vector<Share>& below = all[position->second].shares;
    if (below.empty() || below.back().stretch != above.stretch || below.back().rank != above.rank)
      below.push_back({above.stretch, above.rank});
    return below.back();
  };
  for (const Share& share : shares) {
    for (const auto tree : {&Share::present, &Share::set, &Share::checkpoint}) {
      if (share.*tree == nullptr) continue;
      for (const Pinned& child : (share.*tree)->children) share_in(child, share).*tree = &child;
    }
  }
  for (SharedNode& child : all)
    std::erase_if(child.shares, [](const Share& share) { return share.present == nullptr && share.set == nullptr; });
  std::erase_if(all, [](const SharedNode& child) { return child.shares.empty(); });
  return all;
}

bool are_of_one_instant(std::span<const Share> shares) {
  return std::ranges::all_of(shares, [&](const Share& share) {
    const Meta &own = share.set->meta(), &first = shares.front().set->meta();
    return own[version_key] == first[version_key] && own.contains(block_key) == first.contains(block_key);
  });
}

Pinned value_or_failure(const SharedNode& node, const std::function<std::shared_ptr<const Source>()>& make) {
  Pinned value = node.blank();
  try {
    value.source = doing("read", node.label(), make);
  } catch (const Error& error) {
    value.source = std::make_shared<UnjoinableValue>(error);
  }
  return value;
}

void set_flag(Pinned& node, std::string_view key) {
  Meta meta = node.meta();
  meta.set(key, true);
  node.set_meta(std::move(meta));
}

Array some_rows_of(const Pinned& value, std::size_t begin, std::size_t end) {
  const Outline outline = value.outline();
  if (outline.shape.empty()) return value.elements().reshaped({1}).slice(begin, end);
  if (begin == 0 && end >= outline.rows()) return value.elements();
  return value.source ? value.source->rows(begin, end) : value.array.slice(begin, end);
}

RowMarks JoinedSource::missing_row_marks() const {
  return has_nan(outline().dtype) ? RowMarks() : gaps_in_elements(*this);
}

}  // namespace datafs::detail
