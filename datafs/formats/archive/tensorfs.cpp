#include "datafs/formats/archive/tensorfs.hpp"

#include <algorithm>
#include <cstring>

#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

struct GoKind {
  std::uint64_t number;
  DType dtype;
  std::uint64_t bits;
};

constexpr std::array<GoKind, 14> go_kinds = {{
    {1, DType::boolean, 1},
    {2, DType::int64, 64},
    {3, DType::int8, 8},
    {4, DType::int16, 16},
    {5, DType::int32, 32},
    {6, DType::int64, 64},
    {7, DType::uint64, 64},
    {8, DType::uint8, 8},
    {9, DType::uint16, 16},
    {10, DType::uint32, 32},
    {11, DType::uint64, 64},
    {13, DType::float32, 32},
    {14, DType::float64, 64},
    {24, DType::string, 64},
}};

std::optional<Array> go_texts(std::string_view bytes, const Shape& shape) {
  std::vector<std::string> texts(count_of(shape));
  for (std::string& text : texts) {
    std::uint64_t length = 0;
    if (bytes.size() < sizeof length) return std::nullopt;
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
    if (length > bytes.size()) return std::nullopt;
    text = bytes.substr(0, length);
    if (!is_utf8(text)) text = printable(text);
    bytes.remove_prefix(length);
  }
  return bytes.empty() ? std::optional(Array(texts).reshaped(shape)) : std::nullopt;
}

class GoTensor final : public Source {
 public:
  GoTensor(Outline outline, InputFile data) : outline_(std::move(outline)), data_(std::move(data)) {}

  Outline outline() const override { return outline_; }
  Array elements() const override {
    const auto data = std::make_shared<const InputFile>(data_.part(data_.name(), 0, data_.size()));
    if (outline_.dtype == DType::string) {
      if (const std::optional<Array> texts = go_texts(data->bytes(), outline_.shape)) return *texts;
      fail(Errc::damaged, "it is damaged: the lengths of its texts do not add up");
    }
    if (outline_.dtype != DType::boolean)
      return Array::adopt(outline_.dtype, outline_.shape, data->bytes().data(), data);
    // One byte of header, and then the bits, lowest first.
    const std::string_view bits = data->bytes();
    std::vector<std::uint8_t> truths(count_of(outline_.shape));
    for (std::size_t i = 0; i < truths.size(); ++i)
      truths[i] = (static_cast<std::uint8_t>(bits[1 + i / 8]) >> (i % 8)) & 1U;
    return Array::copy_of(DType::boolean, outline_.shape, truths.data());
  }

  /// Whether it has what Go keeps of each text in memory, an address and a length, and not the texts.
  bool holds_only_addresses() const {
    if (outline_.dtype != DType::string || data_.size() != 2 * sizeof(std::uint64_t) * count_of(outline_.shape))
      return false;
    return !go_texts(data_.read(0, data_.size()), outline_.shape);
  }

 private:
  Outline outline_;
  InputFile data_;
};

// `needed` counts only the lengths of texts.
bool fits_elements(DType dtype, std::uint64_t size, std::uint64_t needed) {
  if (dtype == DType::string) return size >= needed;
  if (dtype == DType::boolean) return size == needed + 1 || size + needed == 0;
  return size == needed;
}

std::shared_ptr<const GoTensor> go_tensor(const InputFile& member) {
  constexpr std::uint64_t word_size = sizeof(std::uint64_t);
  const auto word = [&](std::uint64_t index) {
    std::uint64_t value = 0;
    std::memcpy(&value, member.read(index * word_size, word_size).data(), word_size);
    return value;
  };
  if (member.size() < 2 * word_size) return nullptr;
  const auto* const kind = std::ranges::find(go_kinds, word(0), &GoKind::number);
  const std::uint64_t rank = word(1);
  if (kind == go_kinds.end() || rank > limits::rank || member.size() < (2 + rank) * word_size) return nullptr;

  Shape shape;
  std::uint64_t bits = kind->bits;
  for (std::uint64_t axis = 0; axis < rank; ++axis) {
    if (__builtin_mul_overflow(bits, shape.emplace_back(word(2 + axis)), &bits)) return nullptr;
  }
  if (rank == 0) {  // a tensor whose shape was never set
    shape = {0};
    bits = 0;
  }
  const std::uint64_t start = (2 + rank) * word_size;
  const std::uint64_t size = member.size() - start;
  const std::uint64_t needed = bits / 8 + (bits % 8 != 0 ? 1 : 0);
  if (!fits_elements(kind->dtype, size, needed)) return nullptr;
  return std::make_shared<GoTensor>(Outline{kind->dtype, shape}, member.part(member.name(), start, size));
}

}  // namespace

std::optional<Pinned> read_tensorfs(const TarMembers& members) {
  std::vector<std::shared_ptr<const GoTensor>> tensors;
  for (const auto& [path, member] : members) {
    if (find_format(path) != nullptr || !tensors.emplace_back(go_tensor(member))) return std::nullopt;
  }
  std::vector<Pinned> values;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto& [path, member] = members[i];
    if (tensors[i]->holds_only_addresses()) {
      member.warn(fmt::format("'{}' is left out: it holds only where its texts were in memory", member.name()));
      continue;
    }
    Path name;
    for (const std::string& part : Path(path).names()) {
      if (part != ".") name = name / part;
    }
    values.push_back({.name = name.string(), .kind = Kind::value, .source = tensors[i]});
  }
  return tree_of(std::move(values));
}

}  // namespace datafs::detail
