// Reading a zip without its central directory, from the header before each member.
#include <isa-l/igzip_lib.h>

#include "datafs/io/zip/records.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint16_t stored = 0;
constexpr std::uint16_t deflated = 8;

class Found final : public File {
 public:
  std::string label() const override { return path; }
  std::uint64_t size() const override { return whole_size; }
  Reader open() const override {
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

 private:
  Bytes inflated() const {
    if (method != deflated || whole_size / limits::inflation_ratio > packed.size())
      fail(Errc::damaged, "its header is damaged");
    Buffer out(whole_size);
    const auto state = std::make_unique<inflate_state>();
    isal_inflate_init(state.get());
    auto* in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed.data()));
    auto* to = reinterpret_cast<std::uint8_t*>(out.edit());
    state->next_in = in;
    state->next_out = to;
    // ISA-L counts in 32 bits.
    const auto some = [](std::uint64_t size) {
      return static_cast<std::uint32_t>(std::min<std::uint64_t>(size, 1U << 30));
    };
    while (state->next_out != to + whole_size) {
      const std::pair before(state->next_in, state->next_out);
      state->avail_in = some(packed.size() - static_cast<std::size_t>(state->next_in - in));
      state->avail_out = some(whole_size - static_cast<std::size_t>(state->next_out - to));
      if (isal_inflate(state.get()) != ISAL_DECOMP_OK || before == std::pair(state->next_in, state->next_out))
        fail(Errc::damaged, "it does not inflate");
    }
    return out.bytes();
  }
};

}  // namespace

ZipArchive salvage_zip(const FilePtr& file, const Import& import) {
  const Bytes all = file->open().all();
  const std::string_view bytes = all.view();
  std::vector<ZipMember> members;
  for (std::size_t at = bytes.find(local_signature);
       at != std::string_view::npos && bytes.size() - at >= local_header_size; at = bytes.find(local_signature, at)) {
    const std::size_t name_size = number_at<std::uint16_t>(bytes, at + 26);
    const std::size_t extra_size = number_at<std::uint16_t>(bytes, at + 28);
    const std::size_t start = at + local_header_size + name_size + extra_size;
    if (start > bytes.size()) break;
    const auto found = std::make_shared<Found>();
    const std::string name(bytes.substr(at + local_header_size, name_size));
    std::uint64_t packed_size = number_at<std::uint32_t>(bytes, at + 18);
    found->whole_size = number_at<std::uint32_t>(bytes, at + 22);
    if (const std::string_view wide = extra_field(bytes.substr(start - extra_size, extra_size), zip64_field);
        wide.size() >= 16) {
      found->whole_size = number_at<std::uint64_t>(wide, 0);
      packed_size = number_at<std::uint64_t>(wide, 8);
    }
    found->path = file->label() + '/' + name;
    found->method = number_at<std::uint16_t>(bytes, at + 8);
    found->time = number_at<std::uint32_t>(bytes, at + 10);
    found->crc = number_at<std::uint32_t>(bytes, at + 14);
    found->packed = all.slice(start, std::min<std::uint64_t>(packed_size, bytes.size() - start));
    // Flag 8 means that the sizes follow the member, and so are of no help in finding its end.
    if ((number_at<std::uint16_t>(bytes, at + 6) & 8) == 0)
      members.push_back({name, found, found->crc, found->method != stored});
    // A size that leads nowhere may be what is damaged, so the search goes on from this member's start.
    const std::size_t end = start + found->packed.size();
    at = end == bytes.size() || bytes.substr(end).starts_with("PK") ? end : start;
  }
  return archive_of(std::move(members), *file, import);
}

}  // namespace datafs::detail
