#include "datafs/io/journal/record.hpp"

#include <algorithm>

#include "datafs/io/json/json.hpp"
#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

class RecordEncoder {
 public:
  explicit RecordEncoder(std::size_t& range_allowance) : range_allowance_(range_allowance) {
    content_.pieces.emplace_back();  // the index, once it is whole
  }

  void add(const NodeChange& change) {
    const Pinned& node = *change.node;
    if (!index_.empty()) index_ += ',';
    index_ += fmt::format(R"({{"node":{},"type":"{}")", change.number, to_string(node.kind));
    if (change.has_new_meta) {
      index_ += R"(,"meta":)";
      append_json(index_, node.meta());
    }
    if (node.is_directory()) {
      add_children(change);
    } else if (change.has_new_content) {
      add_rows(node, change.kept);
    }
    index_ += '}';
  }

  RecordContent finish() && {
    const Bytes line = Bytes::adopt('[' + index_ + "]\n");
    content_.pieces.front() = {line.size(), [line] { return content_of({line}); }};
    return std::move(content_);
  }

 private:
  void add_children(const NodeChange& change) {
    index_ += fmt::format(R"(,"keep":{},"children":[)", change.kept);
    for (std::size_t i = change.kept; i < change.child_numbers.size(); ++i) {
      if (i != change.kept) index_ += ',';
      index_ += fmt::format("[{},", change.child_numbers[i]);
      append_json_string(index_, change.node->children[i].name);
      index_ += ']';
    }
    index_ += ']';
  }

  void add_rows(const Pinned& node, std::size_t kept) {
    Pinned part = node;
    if (kept != 0) part = {.kind = node.kind, .array = node.elements().slice(kept, Array::no_row)};
    const std::uint64_t size = layout_size(part);
    index_ += fmt::format(R"(,"keep":{},"bytes":{})", kept, size);
    if (const SavedGaps missing = SavedGaps::of(gaps_of(part), range_allowance_); !missing.empty()) {
      index_ += R"(,"missing":)";
      missing.append_json(index_);
      content_.format_version = std::max(content_.format_version, missing.format_version());
    }
    content_.pieces.push_back({size, [part = std::move(part)] { return layout_content(part); }});
  }

  std::size_t& range_allowance_;
  std::string index_;
  RecordContent content_;
};

}  // namespace

RecordContent encode_record(std::span<const NodeChange> changes, std::size_t& range_allowance) {
  RecordEncoder encoder(range_allowance);
  for (const NodeChange& change : changes) encoder.add(change);
  return std::move(encoder).finish();
}

}  // namespace datafs::detail
