// Reading a zip without its central directory, from the header before each member.
#include <array>
#include <unordered_map>

#include "datafs/io/zip/deflate.hpp"
#include "datafs/io/zip/records.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;
constexpr std::uint16_t sizes_follow = 8;  // a flag

class Found final : public File {
 public:
  std::string label() const override { return path; }
  std::uint64_t size() const override { return whole_size; }
  Reader open() const override {
    if (is_cut) fail(Errc::damaged, "it is cut short");
    const Bytes bytes = method == stored ? packed : inflated();
    if (bytes.size() != whole_size || crc32_of(bytes.view()) != crc) fail(Errc::damaged, "its checksum is wrong");
    return Reader(bytes);
  }
  bool written_with(const File& other) const override {
    const auto* found = dynamic_cast<const Found*>(&other);
    return found != nullptr && found->time == time;
  }

  std::string path;
  Bytes packed;
  std::uint64_t whole_size = 0;
  std::uint32_t crc = 0;
  std::uint32_t time = 0;
  std::uint16_t method = stored;
  bool is_cut = false;

 private:
  Bytes inflated() const {
    if (method != deflated) fail(Errc::unsupported, "it has compression method {}, which a repair cannot undo", method);
    if (whole_size / limits::inflation_ratio > packed.size()) fail(Errc::damaged, "its header is damaged");
    Buffer out(whole_size);
    if (!inflate_into(packed.view(), {out.edit(), out.size()})) fail(Errc::damaged, "it does not inflate");
    return out.bytes();
  }
};

struct Sizes {
  std::uint32_t crc = 0;
  std::uint64_t packed = 0;
  std::uint64_t whole = 0;
};

// A writer that cannot go back, such as Java's, puts a member's sizes after it. These descriptors may lack their
// signature, and their sizes have 32 or 64 bits, but another record or the end of the file follows them.
class Descriptors {
 public:
  explicit Descriptors(std::string_view zip) : zip_(zip) {
    for (std::size_t at = zip.find("PK"); at != std::string_view::npos; at = zip.find("PK", at + 1)) {
      const std::string_view signature = zip.substr(at, 4);
      if (signature == descriptor_signature) add_both_widths(at, at + signature.size());
      if (signature == local_signature || signature == central_signature) add_ending_at(at);
    }
    add_ending_at(zip.size());
  }

  /// Of the member whose bytes begin at `start`.
  std::optional<Sizes> of_member(std::size_t start, bool wide) const {
    for (const bool width : {wide, !wide}) {
      const auto& known = by_start_.at(width ? 1 : 0);
      if (const auto found = known.find(start); found != known.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::string_view descriptor_signature = "PK\7\10";
  static constexpr std::string_view central_signature = "PK\1\2";

  // `end` is where the member would end, and `fields` where its checksum and sizes would begin.
  template <class Size>
  void add(std::size_t end, std::size_t fields) {
    if (zip_.size() - fields < 4 + 2 * sizeof(Size)) return;
    const Sizes sizes{number_at<std::uint32_t>(zip_, fields), number_at<Size>(zip_, fields + 4),
                      number_at<Size>(zip_, fields + 4 + sizeof(Size))};
    if (sizes.packed <= end) by_start_.at(sizeof(Size) / 8).try_emplace(end - sizes.packed, sizes);
  }
  void add_both_widths(std::size_t end, std::size_t fields) {
    add<std::uint32_t>(end, fields);
    add<std::uint64_t>(end, fields);
  }
  void add_ending_at(std::size_t at) {
    if (at >= 12) add<std::uint32_t>(at - 12, at - 12);
    if (at >= 20) add<std::uint64_t>(at - 20, at - 20);
  }

  std::string_view zip_;
  std::array<std::unordered_map<std::size_t, Sizes>, 2> by_start_;  // narrow, wide
};

}  // namespace

ZipArchive salvage_zip(const FilePtr& file, const Import& import) {
  const Bytes all = file->open().all();
  const std::string_view bytes = all.view();
  std::vector<ZipMember> members;
  std::optional<Descriptors> descriptors;
  for (std::size_t at = bytes.find(local_signature);
       at != std::string_view::npos && bytes.size() - at >= local_header_size; at = bytes.find(local_signature, at)) {
    const std::size_t name_size = number_at<std::uint16_t>(bytes, at + 26);
    const std::size_t extra_size = number_at<std::uint16_t>(bytes, at + 28);
    const std::size_t fields = std::min(at + local_header_size + name_size, bytes.size());
    const std::size_t start = std::min(fields + extra_size, bytes.size());
    const std::string name(bytes.substr(at + local_header_size, name_size));
    std::optional sizes = Sizes{number_at<std::uint32_t>(bytes, at + 14), number_at<std::uint32_t>(bytes, at + 18),
                                number_at<std::uint32_t>(bytes, at + 22)};
    const std::string_view wide = extra_field(bytes.substr(fields, extra_size), zip64_field);
    if (wide.size() >= 16) sizes = {sizes->crc, number_at<std::uint64_t>(wide, 8), number_at<std::uint64_t>(wide, 0)};
    if ((number_at<std::uint16_t>(bytes, at + 6) & sizes_follow) != 0) {
      if (!descriptors) descriptors.emplace(bytes);
      sizes = descriptors->of_member(start, wide.size() >= 16);
    }
    const auto found = std::make_shared<Found>();
    found->path = file->label() + '/' + name;
    found->method = number_at<std::uint16_t>(bytes, at + 8);
    found->time = number_at<std::uint32_t>(bytes, at + 10);
    found->is_cut = !sizes || name.size() < name_size || sizes->packed > bytes.size() - start;
    if (sizes) {
      found->crc = sizes->crc;
      found->whole_size = sizes->whole;
      found->packed = all.slice(start, std::min<std::uint64_t>(sizes->packed, bytes.size() - start));
    }
    members.push_back({name, found, found->crc, found->method != stored});
    // A size that leads nowhere may be what is damaged, so the search goes on from this member's start.
    const std::size_t end = start + found->packed.size();
    at = end == bytes.size() || bytes.substr(end).starts_with("PK") ? end : start;
  }
  return archive_of(std::move(members), *file, import);
}

}  // namespace datafs::detail
