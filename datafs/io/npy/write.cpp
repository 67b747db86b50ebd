#include <algorithm>
#include <array>
#include <bit>

#include "datafs/base/text.hpp"
#include "datafs/io/npy/npy.hpp"

namespace datafs::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are saved as they lie in memory");

std::string header(std::string_view descr, const Shape& shape) {
  std::string out("\x93NUMPY\x01\0\0\0", 10);
  out += fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", descr, to_string(shape));
  out.resize((out.size() / 64 + 1) * 64, ' ');
  out.back() = '\n';
  out[8] = static_cast<char>((out.size() - 10) & 0xFF);
  out[9] = static_cast<char>((out.size() - 10) >> 8);
  return out;
}

std::string number_header(DType dtype, const Shape& shape) {
  const char kind = dtype == DType::boolean ? 'b'
                    : is_unsigned(dtype)    ? 'u'
                    : is_integer(dtype)     ? 'i'
                    : is_float(dtype)       ? 'f'
                                            : 'c';
  return header(fmt::format("'{}{}{}'", item_size(dtype) == 1 ? '|' : '<', kind, item_size(dtype)), shape);
}

// Strings as numpy's `U`: UTF-32, each padded to the longest. Made on demand, as it is many times the text.
class PaddedStrings final : public Content {
 public:
  PaddedStrings(Array strings, std::size_t width)
      : strings_(std::move(strings)),
        header_(header(fmt::format("'<U{}'", width), strings_.shape())),
        item_(4 * width) {}

  std::uint64_t size() const override { return header_.size() + strings_.size() * item_; }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    if (offset < header_.size()) return std::string_view(header_).substr(offset, most);
    offset -= header_.size();
    const std::size_t first = offset / item_;
    const std::size_t count = std::min((offset % item_ + most + item_ - 1) / item_, strings_.size() - first);
    scratch.assign(count * item_, '\0');
    for (std::size_t i = 0; i < count; ++i) {
      char* out = &scratch[i * item_];
      for (std::string_view text = strings_.text(first + i); !text.empty(); out += 4) {
        const char32_t point = take_code_point(text).value_or(U'\uFFFD');
        std::memcpy(out, &point, 4);
      }
    }
    return std::string_view(scratch).substr(offset % item_, most);
  }

 private:
  Array strings_;
  std::string header_;
  std::size_t item_;
};

ContentPtr packed_strings(const Array& array) {
  const Array strings = Builder(array).pin();  // its offsets start at 0
  const std::string descr = fmt::format("[('{}', '<u8', {}), ('{}', '|u1', ({},))]", packed_offsets,
                                        to_string(strings.shape()), packed_bytes, strings.text().size());
  const auto owner = std::make_shared<const Array>(strings);
  return content_of({Bytes::copy(header(descr, {})), strings.bytes(),
                     Bytes::adopt(owner, strings.text().data(), strings.text().size())});
}

}  // namespace

ContentPtr npy_content(const Array& array) {
  if (array.dtype() != DType::string)
    return content_of({Bytes::copy(number_header(array.dtype(), array.shape())), array.bytes()});
  std::size_t width = 1;
  std::size_t points = 0;
  bool ends_in_nul = false;  // which numpy would take for padding
  for (std::size_t i = 0; i < array.size(); ++i) {
    const std::size_t length = count_code_points(array.text(i));
    width = std::max(width, length);
    points += length;
    ends_in_nul = ends_in_nul || array.text(i).ends_with('\0');
  }
  const double padding =
      4 * (static_cast<double>(width) * static_cast<double>(array.size()) - static_cast<double>(points));
  const bool wasteful = width > 1 && padding > 0x1p20 && padding > 8 * static_cast<double>(array.text().size());
  if (wasteful || ends_in_nul) return packed_strings(array);
  return std::make_shared<PaddedStrings>(array, width);
}

ContentPtr npy_content(const Pinned& value) {
  const FilePtr stored = stored_text(value);
  if (!stored) return npy_content(value.elements());
  return doing("read", stored->label(), [&] {
    const Bytes bytes = stored->open().all();
    decode_npy(bytes);  // so that no copy is made of what does not open
    return content_of({bytes});
  });
}

std::string npy_header(const Outline& numbers) { return number_header(numbers.dtype, numbers.shape); }

std::uint64_t npy_size(const Outline& numbers) {
  // Two extents cannot make a header longer than the shortest.
  const std::size_t head = numbers.shape.size() <= 2 ? 128 : number_header(numbers.dtype, numbers.shape).size();
  return head + count_of(numbers.shape) * item_size(numbers.dtype);
}

std::uint64_t npy_size(const Pinned& value) {
  if (const Outline outline = value.outline(); outline.dtype != DType::string) return npy_size(outline);
  const FilePtr stored = stored_text(value);
  return stored ? stored->size() : npy_content(value.elements())->size();
}

}  // namespace datafs::detail
