#include <algorithm>
#include <array>
#include <bit>

#include "datafs/base/text.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/npy/npy.hpp"

namespace datafs::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are saved as they lie in memory");

std::string header(std::string_view descr, const Shape& shape) {
  constexpr std::size_t usual_size = 128;
  std::string out;
  out.reserve(usual_size);
  out.append("\x93NUMPY\x01\0\0\0", 10)
      .append("{'descr': ")
      .append(descr)
      .append(", 'fortran_order': False, 'shape': (");
  for (const std::size_t& extent : shape)
    out.append(&extent == shape.data() ? "" : ", ").append(fmt::format_int(extent).c_str());
  out += shape.size() == 1 ? ",), }" : "), }";
  out.resize((out.size() / 64 + 1) * 64, ' ');
  out.back() = '\n';
  out[8] = static_cast<char>((out.size() - 10) & 0xFF);
  out[9] = static_cast<char>((out.size() - 10) >> 8);
  return out;
}

char kind_letter(DType dtype) {
  if (dtype == DType::boolean) return 'b';
  if (is_integer(dtype)) return is_unsigned(dtype) ? 'u' : 'i';
  return is_float(dtype) ? 'f' : 'c';
}

std::string number_header(DType dtype, const Shape& shape) {
  std::string descr = {'\'', item_size(dtype) == 1 ? '|' : '<', kind_letter(dtype)};
  return header(descr.append(fmt::format_int(item_size(dtype)).c_str()) += '\'', shape);
}

bool is_written_in_parts(const Pinned& value) {
  constexpr std::size_t least_elements = 1 << 17, largest_cell = 1 << 13;
  if (!value.source) return false;
  const Outline outline = value.outline();
  return count_of(outline.shape) >= least_elements && count_of(outline.cell()) <= largest_cell &&
         value.source->reads_in_part();
}

// The elements of a value, in memory or in a source that reads in part.
class ElementRanges {
 public:
  explicit ElementRanges(Array array) : outline{array.dtype(), array.shape()}, array_(std::move(array)) {}
  explicit ElementRanges(const Pinned& value) : outline(value.outline()), source_(value.source), name_(value.name) {}

  std::size_t size() const { return count_of(outline.shape); }
  /// An array that has the elements from `begin` up to `end`, and where in it they begin.
  std::pair<Array, std::size_t> around(std::size_t begin, std::size_t end) const {
    if (!source_) return {array_, begin};
    const std::size_t cell = count_of(outline.cell());
    const std::size_t first = begin / cell, last = (end + cell - 1) / cell;
    Array rows = source_->rows(first, last);
    if (rows.dtype() != outline.dtype || rows.size() != (last - first) * cell) fail_changed();
    return {std::move(rows), begin - first * cell};
  }
  template <class Use>
  void each_text(std::size_t begin, std::size_t end, Use use) const {
    const auto [array, first] = around(begin, end);
    for (std::size_t i = first; i < first + end - begin; ++i) use(array.text(i));
  }
  [[noreturn]] void fail_changed() const { fail(Errc::damaged, "'{}' has changed since it was opened", name_); }

  const Outline outline;

 private:
  Array array_;
  std::shared_ptr<const Source> source_;
  std::string name_;
};

class NumbersInParts final : public Content {
 public:
  explicit NumbersInParts(const Pinned& value)
      : numbers_(value), header_(npy_header(numbers_.outline)), item_(item_size(numbers_.outline.dtype)) {}

  std::uint64_t size() const override { return header_.size() + numbers_.size() * item_; }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    if (offset < header_.size()) return std::string_view(header_).substr(offset, most);
    most = std::min<std::uint64_t>(most, size() - offset);
    offset -= header_.size();
    const auto [array, first] = numbers_.around(offset / item_, (offset + most + item_ - 1) / item_);
    return scratch = array.bytes().view().substr(first * item_ + offset % item_, most);
  }

 private:
  ElementRanges numbers_;
  std::string header_;
  std::size_t item_;
};

// What decides how strings are written.
struct TextSurvey {
  static constexpr std::size_t stride = 4096;

  explicit TextSurvey(const ElementRanges& strings) {
    constexpr std::size_t batch = 16 * stride;
    for (std::size_t begin = 0; begin < strings.size(); begin += batch) {
      std::size_t i = 0;
      std::string_view last;
      std::size_t length = 0;
      strings.each_text(begin, std::min(begin + batch, strings.size()), [&](std::string_view text) {
        if (i++ % stride == 0) starts.push_back(bytes);
        if (text != std::exchange(last, text)) length = count_code_points(text);
        width = std::max(width, length);
        points += length;
        bytes += text.size();
        ends_in_nul = ends_in_nul || text.ends_with('\0');
      });
    }
    starts.push_back(bytes);
  }

  bool suits_padding(std::size_t count) const {
    const double padding = 4 * (static_cast<double>(width) * static_cast<double>(count) - static_cast<double>(points));
    const bool is_wasteful = width > 1 && padding > 0x1p20 && padding > 8 * static_cast<double>(bytes);
    return !is_wasteful && !ends_in_nul;
  }

  std::size_t width = 1;
  std::uint64_t points = 0, bytes = 0;
  bool ends_in_nul = false;           // which numpy would take for padding
  std::vector<std::uint64_t> starts;  // the bytes before each `stride` strings, and in all
};

// Strings as numpy's `U`: UTF-32, each padded to the longest. Made on demand, as it is many times the text.
class PaddedStrings final : public Content {
 public:
  PaddedStrings(ElementRanges strings, std::size_t width)
      : strings_(std::move(strings)),
        header_(header(fmt::format("'<U{}'", width), strings_.outline.shape)),
        item_(4 * width) {}

  std::uint64_t size() const override { return header_.size() + strings_.size() * item_; }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    if (offset < header_.size()) return std::string_view(header_).substr(offset, most);
    offset -= header_.size();
    const std::size_t first = offset / item_;
    const std::size_t count = std::min((offset % item_ + most + item_ - 1) / item_, strings_.size() - first);
    scratch.assign(count * item_, '\0');
    char* out = scratch.data();
    std::string_view last;
    strings_.each_text(first, first + count, [&](std::string_view text) {
      if (text == std::exchange(last, text) && !text.empty()) {
        std::memcpy(out, out - item_, item_);
      } else {
        widen(text, out);
      }
      out += item_;
    });
    return std::string_view(scratch).substr(offset % item_, most);
  }

 private:
  // Into zeros.
  void widen(std::string_view text, char* out) const {
    std::size_t at = 0;
    for (const char byte : text.substr(0, item_ / 4)) {
      if ((byte & 0x80) != 0) break;
      out[at] = byte;
      at += 4;
    }
    for (text.remove_prefix(at / 4); !text.empty(); at += 4) {
      if (at == item_) strings_.fail_changed();
      const char32_t point = take_code_point(text).value_or(U'\uFFFD');
      std::memcpy(out + at, &point, 4);
    }
  }

  ElementRanges strings_;
  std::string header_;
  std::size_t item_;
};

// Strings as the end of each, and then all their bytes.
class PackedStrings final : public Content {
 public:
  PackedStrings(ElementRanges strings, std::vector<std::uint64_t> starts)
      : strings_(std::move(strings)),
        starts_(std::move(starts)),
        header_(header(fmt::format("[('{}', '<u8', {}), ('{}', '|u1', ({},))]", packed_offsets,
                                   to_string(strings_.outline.shape), packed_bytes, starts_.back()),
                       {})) {}

  std::uint64_t size() const override { return header_.size() + strings_.size() * end_size + starts_.back(); }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    if (offset < header_.size()) return std::string_view(header_).substr(offset, most);
    offset -= header_.size();
    const std::uint64_t ends_size = strings_.size() * end_size;
    return offset < ends_size ? ends_from(offset, scratch).substr(0, most)
                              : text_from(offset - ends_size, most, scratch);
  }

 private:
  static constexpr std::size_t end_size = sizeof(std::uint64_t), stride = TextSurvey::stride;

  // Calls `use` with each string of one stride and the bytes before it.
  template <class Use>
  void each_of_stride(std::size_t index, Use use) const {
    std::uint64_t start = starts_[index];
    strings_.each_text(index * stride, std::min((index + 1) * stride, strings_.size()),
                       [&](std::string_view text) { use(text, std::exchange(start, start + text.size())); });
    if (start != starts_[index + 1]) strings_.fail_changed();
  }

  std::string_view ends_from(std::uint64_t offset, std::string& scratch) const {
    scratch.clear();
    each_of_stride(offset / (stride * end_size), [&](std::string_view text, std::uint64_t start) {
      const std::uint64_t end = start + text.size();
      scratch.append(reinterpret_cast<const char*>(&end), end_size);
    });
    return std::string_view(scratch).substr(offset % (stride * end_size));
  }

  std::string_view text_from(std::uint64_t offset, std::size_t most, std::string& scratch) const {
    scratch.clear();
    const auto next = static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin());
    each_of_stride(next - 1, [&](std::string_view text, std::uint64_t start) {
      if (start + text.size() > offset) scratch += text.substr(offset - std::min(offset, start), most - scratch.size());
    });
    return scratch;
  }

  ElementRanges strings_;
  std::vector<std::uint64_t> starts_;
  std::string header_;
};

ContentPtr strings_content(const ElementRanges& strings) {
  TextSurvey survey(strings);
  if (survey.suits_padding(strings.size())) return std::make_shared<PaddedStrings>(strings, survey.width);
  return std::make_shared<PackedStrings>(strings, std::move(survey.starts));
}

class MemberInParts final : public Content {
 public:
  explicit MemberInParts(FilePtr member) : member_(std::move(member)) {}
  std::uint64_t size() const override { return member_->size(); }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    scratch.resize(std::min<std::uint64_t>(most, size() - offset));
    doing("read", member_->label(), [&] { member_->read_part(offset, scratch); });
    return scratch;
  }

 private:
  FilePtr member_;
};

// The text is decoded first, so that no copy is made of what does not open.
ContentPtr copy_of_member(const Pinned& text, const FilePtr& member) {
  if (is_written_in_parts(text)) {
    const Outline outline = text.outline();
    const std::size_t batch = rows_per_batch(outline);
    for (std::size_t row = 0; row < outline.rows(); row += batch) text.source->rows(row, row + batch);
    return std::make_shared<MemberInParts>(member);
  }
  return doing("read", member->label(), [&] {
    const Bytes bytes = member->open().all();
    decode_npy(bytes);
    return content_of({bytes});
  });
}

}  // namespace

ContentPtr npy_content(const Array& array) {
  if (array.dtype() == DType::string) return strings_content(ElementRanges(array));
  return content_of({Bytes::copy(number_header(array.dtype(), array.shape())), array.bytes()});
}

ContentPtr npy_content(const Pinned& value) {
  if (const FilePtr stored = stored_text(value)) return copy_of_member(value, stored);
  if (!is_written_in_parts(value)) return npy_content(value.elements());
  if (value.outline().dtype == DType::string) return strings_content(ElementRanges(value));
  // The bytes of a stored bool may be other than 0 and 1.
  if (const auto stored = stored_numbers(*value.source, 0); stored && value.outline().dtype != DType::boolean)
    return std::make_shared<MemberInParts>(stored->member);
  return std::make_shared<NumbersInParts>(value);
}

bool is_sized_in_parts(const Pinned& value) {
  return value.outline().dtype == DType::string && !stored_text(value) && (!value.source || is_written_in_parts(value));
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
  return stored ? stored->size() : npy_content(value)->size();
}

}  // namespace datafs::detail
