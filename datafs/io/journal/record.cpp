#include "datafs/io/journal/record.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/json/json.hpp"
#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

class RecordEncoder {
 public:
  RecordEncoder(std::size_t& range_allowance, RecordContent& content)
      : range_allowance_(range_allowance), content_(content) {
    content_.pieces.emplace_back();  // the index, once it is whole
  }

  void add(const NodeChange& change) {
    if (!index_.empty()) index_ += ',';
    index_ += fmt::format(R"({{"node":{},"type":"{}")", change.number, to_string(change.kind));
    if (change.meta) {
      index_ += R"(,"meta":)";
      append_json(index_, *change.meta);
    }
    if (change.kind == Kind::directory) add_children(change);
    if (change.rows) add_rows(*change.rows, change.kept);
    if (change.large) add_pieces(change);
    index_ += '}';
  }

  void finish() {
    const Bytes line = Bytes::adopt('[' + index_ + "]\n");
    content_.pieces.front() = {line.size(), [line] { return content_of({line}); }};
  }

 private:
  void add_children(const NodeChange& change) {
    index_ += fmt::format(R"(,"keep":{},"children":[)", change.kept);
    for (const auto& child : change.children) {
      index_ += fmt::format("{}[{},", &child == change.children.data() ? "" : ",", child.first);
      append_json_string(index_, child.second);
      index_ += ']';
    }
    index_ += ']';
  }

  void add_pieces(const NodeChange& change) {
    const LargeLayout& layout = *change.large;
    index_ += fmt::format(R"(,"dtype":"{}","shape":[{}],"marks":{},"pieces":[)", to_string(layout.outline.dtype),
                          fmt::join(layout.outline.shape, ","), layout.last_marks);
    for (std::size_t part = 0; part < Builder::parts; ++part) {
      const auto added = std::span(layout.parts.at(part)).subspan(change.kept_pieces.at(part));
      index_ += fmt::format("{}[{},{}]", part == 0 ? "" : ",", change.kept_pieces.at(part), added.size());
      const Bytes bytes = Bytes::adopt(change.large, added.data(), added.size_bytes());
      if (!bytes.empty()) content_.pieces.push_back({bytes.size(), [bytes] { return content_of({bytes}); }});
    }
    index_ += ']';
    content_.format_version = long_run_version;
  }

  void add_rows(const Pinned& part, std::size_t kept) {
    const std::uint64_t size = layout_size(part);
    index_ += fmt::format(R"(,"keep":{},"bytes":{})", kept, size);
    if (const SavedGaps missing = SavedGaps::of(gaps_of(part), range_allowance_); !missing.empty()) {
      index_ += R"(,"missing":)";
      missing.append_json(index_);
      content_.format_version = std::max(content_.format_version, missing.format_version());
    }
    content_.pieces.push_back({size, [part] { return layout_content(part); }});
  }

  std::size_t& range_allowance_;
  RecordContent& content_;
  std::string index_;
};

}  // namespace

void encode_record(std::span<const NodeChange> changes, std::size_t& range_allowance, RecordContent& content) {
  RecordEncoder encoder(range_allowance, content);
  for (const NodeChange& change : changes) encoder.add(change);
  encoder.finish();
}

}  // namespace datafs::detail
