#include "datafs/io/disk/content.hpp"

namespace datafs::detail {
namespace {

class JoinedBytes final : public Content {
 public:
  explicit JoinedBytes(std::vector<Bytes> pieces) : pieces_(std::move(pieces)) {
    for (const Bytes& bytes : pieces_) size_ += bytes.size();
  }
  std::uint64_t size() const override { return size_; }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& /*scratch*/) const override {
    auto bytes = pieces_.begin();
    for (; offset >= bytes->size(); ++bytes) offset -= bytes->size();
    return bytes->view().substr(offset, most);
  }

 private:
  std::vector<Bytes> pieces_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::string_view Content::read(std::uint64_t offset, std::size_t most, std::string& scratch) const {
  if (offset >= size() || most == 0) return {};
  most = std::min<std::uint64_t>(most, size() - offset);
  const std::string_view first = piece(offset, most, scratch);
  if (first.size() == most) return first;
  std::string whole(first);
  whole.reserve(most);
  while (whole.size() < most) whole += piece(offset + whole.size(), most - whole.size(), scratch);
  return scratch = std::move(whole);
}

void Content::write_to(Sink& sink) const {
  std::string scratch;
  for (std::uint64_t offset = 0; offset < size();) {
    const std::string_view bytes = piece(offset, std::size_t{1} << 20, scratch);
    sink.write(bytes);
    offset += bytes.size();
  }
}

ContentPtr content_of(std::vector<Bytes> pieces) { return std::make_shared<JoinedBytes>(std::move(pieces)); }

}  // namespace datafs::detail
