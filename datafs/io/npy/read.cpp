#include <algorithm>
#include <atomic>
#include <bit>

#include "datafs/base/text.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/npy/header.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs::detail {
namespace {

/// The fields to go through to reach a value; none for a plain array.
using FieldPath = std::vector<std::size_t>;

// Where one value's elements lie in a file.
struct Strided {
  const NpyType* type;
  Shape shape;
  Shape strides;
  std::size_t offset = 0;

  void add_dimensions(const Shape& extents, std::size_t item, bool fortran_order) {
    Shape steps(extents.size());
    for (std::size_t k = 0; k < extents.size(); ++k) {
      const std::size_t d = fortran_order ? k : extents.size() - 1 - k;
      steps[d] = std::exchange(item, item * extents[d]);
    }
    shape.insert(shape.end(), extents.begin(), extents.end());
    strides.insert(strides.end(), steps.begin(), steps.end());
  }
};

Strided locate(const NpyHeader& header, const FieldPath& path) {
  Strided where{&header.type, {}, {}, header.data_offset};
  where.add_dimensions(header.shape, header.type.size, header.fortran_order);
  for (const std::size_t field : path) {
    if (field >= where.type->fields.size()) fail(Errc::damaged, "it has changed since it was opened");
    where.type = &where.type->fields[field];
    where.offset += where.type->offset;
    where.add_dimensions(where.type->shape, where.type->size, false);
  }
  return where;
}

// The elements' bytes, row-major, and without a copy if they lie so already.
Bytes gather(const Bytes& file, const Strided& where) {
  const std::size_t item = where.type->size;
  const std::size_t count = count_of(where.shape);
  Strided packed{};
  packed.add_dimensions(where.shape, item, false);
  if (count == 0 || item == 0) return {};
  if (packed.strides == where.strides) return file.slice(where.offset, count * item);
  Buffer out(count * item);
  char* to = out.edit();
  Shape index(where.shape.size());
  for (std::size_t i = 0, from = where.offset; i < count; ++i, to += item) {
    std::memcpy(to, file.data() + from, item);
    for (std::size_t d = index.size(); d-- > 0;) {
      from += where.strides[d];
      if (++index[d] < where.shape[d]) break;
      from -= where.strides[d] * std::exchange(index[d], 0);
    }
  }
  return out.bytes();
}

Bytes in_host_order(Bytes bytes, const NpyType& type) {
  const std::size_t unit = type.kind == 'U' ? 4 : type.kind == 'c' ? type.size / 2 : type.size;
  if (!type.swapped || type.kind == 'S' || bytes.empty()) return bytes;
  Buffer swapped(std::move(bytes));
  char* data = swapped.edit();
  for (std::size_t at = 0; at < swapped.size(); at += unit) std::reverse(data + at, data + at + unit);
  return swapped.bytes();
}

float widen_half(std::uint16_t half) {
  const int exponent = half >> 10 & 0x1F;
  const auto fraction = static_cast<float>(half & 0x3FF);
  const float special =
      fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  const float magnitude = exponent == 0x1F ? special
                          : exponent == 0  ? std::ldexp(fraction, -24)
                                           : std::ldexp(fraction + 1024, exponent - 25);
  return half >> 15 != 0 ? -magnitude : magnitude;
}

void check_width(const NpyType& type, std::size_t count) {
  if (type.size == 0 && count > std::size_t{1} << 24) fail(Errc::too_large, "it claims {} strings of no width", count);
}

// Most text is ASCII, whose characters need only be narrowed.
bool narrow_ascii(std::string_view wide, std::string& text) {
  text.resize(wide.size() / sizeof(char32_t));
  char* const narrow = text.data();
  const std::size_t size = text.size();
  char32_t all = 0;
  std::size_t used = 0;
  for (std::size_t i = 0; i < size; ++i) {
    char32_t point = 0;
    std::memcpy(&point, wide.data() + i * sizeof point, sizeof point);
    narrow[i] = static_cast<char>(point);
    all |= point;
    used = point != 0 ? i + 1 : used;
  }
  text.resize(used);
  return all < 0x80;
}

// Of characters that each take `unit` bytes, without the zeros that pad them.
void decode_characters(std::string_view item, std::size_t unit, std::size_t number, std::string& text) {
  if (unit == sizeof(char32_t) && narrow_ascii(item, text)) return;
  text.clear();
  const std::size_t used = item.find_last_not_of('\0') + 1;
  for (std::size_t at = 0; at < used; at += unit) {
    std::uint32_t point = 0;
    std::memcpy(&point, &item[at], unit);
    if (!append_code_point(text, point))
      fail(Errc::malformed, "string {} has {:#x}, which is no character", number, point);
  }
}

Array decode_strings(std::string_view bytes, const NpyType& type, std::size_t count) {
  check_width(type, count);
  Builder strings(DType::string);
  // Bytes that are not UTF-8 throughout are taken as Latin-1, which loses nothing.
  bool utf8 = type.kind == 'S';
  for (std::size_t i = 0; utf8 && i < count; ++i) utf8 = is_utf8(bytes.substr(i * type.size, type.size));
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string_view item = bytes.substr(i * type.size, type.size);
    if (utf8) {
      text = item.substr(0, item.find_last_not_of('\0') + 1);
    } else if (i == 0 || item != bytes.substr((i - 1) * type.size, type.size)) {
      decode_characters(item, type.kind == 'U' ? 4 : 1, i, text);
    }
    strings.push_text(text);
  }
  return strings.pin();
}

bool holds_times(const NpyType& type) { return type.kind == 'M' || type.kind == 'm'; }

Array decode(const Bytes& file, const Strided& where) {
  const NpyType& type = *where.type;
  const DType dtype = type.dtype();
  const std::size_t count = count_of(where.shape);
  const Bytes bytes = in_host_order(gather(file, where), type);
  if (dtype == DType::string) return decode_strings(bytes.view(), type, count).reshaped(where.shape);
  if (type.kind == 'f' && type.size == 2) {
    const View<std::uint16_t> halves(Array::from_bytes(DType::uint16, {count}, bytes));
    std::vector<float> floats(count);
    std::ranges::transform(halves, floats.begin(), widen_half);
    return Array(std::move(floats)).reshaped(where.shape);
  }
  if (dtype == DType::boolean && std::ranges::any_of(bytes.view(), [](char byte) { return (byte & ~1) != 0; })) {
    return Array(std::vector<bool>(bytes.view().begin(), bytes.view().end())).reshaped(where.shape);
  }
  Array array = Array::from_bytes(dtype, where.shape, bytes);
  if (!holds_times(type)) return array;
  // "Not a time" is a missing row. Within a tensor cell it stays as numpy stores it, since only rows can be missing.
  constexpr std::int64_t not_a_time = std::numeric_limits<std::int64_t>::min();
  if (array.cell_size() != 1 || std::ranges::count(array.numbers<std::int64_t>(), not_a_time) == 0) return array;
  Builder times(DType::int64);
  for (const std::int64_t time : array.numbers<std::int64_t>()) {
    if (time == not_a_time) {
      times.append_missing(1);
    } else {
      times.push(time);
    }
  }
  return times.pin().reshaped(where.shape);
}

bool holds_packed_strings(const NpyHeader& header) {
  const auto& fields = header.type.fields;
  return header.shape.empty() && fields.size() == 2 && fields[0].name == packed_offsets && fields[0].kind == 'u' &&
         fields[0].size == 8 && fields[1].name == packed_bytes && fields[1].kind == 'u' && fields[1].size == 1;
}

[[noreturn]] void fail_offsets() { fail(Errc::damaged, "its offsets do not divide its bytes into UTF-8 strings"); }

Array strings_of(const Array& ends, const Bytes& text) {
  std::uint64_t begin = 0;
  for (const std::uint64_t end : ends.numbers<std::uint64_t>()) {
    if (end < begin || end > text.size() || !is_utf8(text.view().substr(begin, end - begin))) fail_offsets();
    begin = end;
  }
  return Array::from_bytes(DType::string, ends.shape(), ends.bytes(), text.slice(0, begin));
}

Array decode_packed_strings(const Bytes& file, const NpyHeader& header) {
  return strings_of(decode(file, locate(header, {0})), decode(file, locate(header, {1})).bytes());
}

void check_size(const NpyHeader& header, std::uint64_t size) {
  const std::size_t needed = header.data_offset + count_of({count_of(header.shape), header.type.size});
  if (size < needed) fail(Errc::damaged, "it ends early: its header calls for {} bytes, and it has {}", needed, size);
}

Array decode_file(const Bytes& bytes, const FieldPath& path) {
  const NpyHeader header = parse_npy_header(bytes.view());
  check_size(header, bytes.size());
  return holds_packed_strings(header) ? decode_packed_strings(bytes, header) : decode(bytes, locate(header, path));
}

NpyHeader read_header(const File& file) {
  Bytes head = file.head(256);
  if (const std::size_t size = npy_header_size(head.view()); size > head.size()) head = file.head(size);
  return parse_npy_header(head.view());
}

Buffer part_of(const File& file, std::uint64_t offset, std::size_t size) {
  Buffer bytes(size);
  file.read_part(offset, {bytes.edit(), size});
  return bytes;
}

NpyHeader verified_header(const File& file) {
  constexpr std::uint64_t usual_size = 128;
  Buffer head = part_of(file, 0, std::min(usual_size, file.size()));
  if (const std::size_t size = npy_header_size(head.bytes().view()); size > head.size()) head = part_of(file, 0, size);
  NpyHeader header = parse_npy_header(head.bytes().view());
  check_size(header, file.size());
  return header;
}

// Whether each row has bytes of its own that say all about it. The encoding of `S` text is that of all its rows.
bool has_rows_apart(const NpyHeader& header, const FieldPath& path) {
  if (holds_packed_strings(header)) return !header.type.fields[0].shape.empty() && !header.type.fields[0].swapped;
  return !header.shape.empty() && (!header.fortran_order || header.shape.size() == 1) &&
         locate(header, path).type->kind != 'S';
}

Array read_packed_rows(const File& file, const NpyHeader& header, std::size_t begin, std::size_t end) {
  constexpr std::size_t end_size = sizeof(std::uint64_t);
  const Strided ends = locate(header, {0}), text = locate(header, {1});
  Shape shape = ends.shape;
  shape.front() = end - begin;
  if (count_of(shape) == 0) return Array::blank(DType::string, end - begin, {shape.begin() + 1, shape.end()});
  const std::uint64_t offset = ends.offset + begin * ends.strides.front();
  const std::uint64_t first =
      begin == 0 ? 0 : part_of(file, offset - end_size, end_size).bytes().as<std::uint64_t>().front();
  Buffer bytes = part_of(file, offset, count_of(shape) * end_size);
  const std::span words(reinterpret_cast<std::uint64_t*>(bytes.edit()), count_of(shape));
  if (words.back() < first || words.back() > count_of(text.shape)) fail_offsets();
  for (std::uint64_t& word : words) word -= first;
  return strings_of(Array::from_bytes(DType::uint64, shape, bytes.bytes()),
                    part_of(file, text.offset + first, words.back()).bytes());
}

// Nothing if they are better taken from the whole value.
std::optional<Array> read_rows(const File& file, NpyHeader header, const FieldPath& path, std::size_t begin,
                               std::size_t end) {
  if (!has_rows_apart(header, path)) return std::nullopt;
  const bool is_packed = holds_packed_strings(header);
  const Strided all = locate(header, is_packed ? FieldPath{0} : path);
  end = std::min(end, all.shape.front());
  begin = std::min(begin, end);
  const std::size_t row_size = all.strides.front();
  if (is_better_mapped(Mapping::if_they_do_not_fit, (end - begin) * row_size)) return std::nullopt;
  if (is_packed) return read_packed_rows(file, header, begin, end);
  const Buffer bytes = part_of(file, header.data_offset + begin * row_size, (end - begin) * row_size);
  header.shape.front() = end - begin;
  header.data_offset = 0;
  return decode(counted_as_held(bytes.bytes()), locate(header, path));
}

// A value whose header has been read.
class NpySource : public Source {
 public:
  NpySource(FilePtr file, FieldPath path, Outline outline, SavedGaps missing)
      : file(std::move(file)), path(std::move(path)), known(std::move(outline)), missing(std::move(missing)) {}

  Outline outline() const override { return known; }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  RowMarks missing_row_marks() const override {
    if (is_time) return gaps_in_elements(*this);
    if (missing.empty() || has_nan(known.dtype) || count_of(known.shape) == 0) return {};
    return is_sealed ? missing.within(std::min<std::uint64_t>(known.rows(), file->size())) : gaps_in_elements(*this);
  }
  Array elements() const override {
    return reading([&] { return apply_missing(decode_file(file->open().all(), path), missing); });
  }
  Array rows(std::size_t begin, std::size_t end) const override {
    constexpr std::uint64_t worth_reading_in_part = 64 << 10;
    const bool is_whole = begin == 0 && end >= known.rows();
    if (is_whole || file->size() < worth_reading_in_part || !reads_in_part()) return Source::rows(begin, end);
    const std::optional<Array> some = reading([&] { return rows_of_file(begin, end); });
    return some ? apply_missing(*some, missing, begin) : Source::rows(begin, end);
  }
  bool reads_in_part() const override try {
    return has_rows_apart_in_file() && file->reads_in_part();
  } catch (const Error&) {
    return false;  // reading it says what is wrong
  }

  FilePtr file;
  FieldPath path;
  Outline known;
  SavedGaps missing;
  bool is_sealed = false;  // whether it seems to have been written with its sidecar
  bool is_time = false;
  bool is_in_rows = false;  // as by `has_rows_apart`

 protected:
  template <class Read>
  auto reading(Read read) const -> decltype(read()) {
    return doing(
        "read", [&] { return file->label(); }, read);
  }

 private:
  virtual bool has_rows_apart_in_file() const { return is_in_rows; }

  // A file on disk may be replaced at any time, so its header and its rows come through one descriptor.
  std::optional<Array> rows_of_file(std::size_t begin, std::size_t end) const {
    if (file->disk_path() == nullptr)
      return read_rows(*file, header_.get([&] { return verified_header(*file); }), path, begin, end);
    const FilePtr opened = opened_file(file->label(), file->open());
    return read_rows(*opened, verified_header(*opened), path, begin, end);
  }

  MadeOnce<NpyHeader> header_;
};

// Numbers whose file has the size that their sidecar calls for. Opening a snapshot need not visit them. Another tool
// may still have replaced the file, so the header is read when the type or the shape is first asked for.
class ListedNumbers final : public NpySource {
 public:
  using NpySource::NpySource;

  Outline outline() const override {
    return reading([&] { return is_as_listed() ? known : replaced_outline(); });
  }
  RowMarks missing_row_marks() const override {
    if (missing.empty()) return {};
    return outline() == known ? NpySource::missing_row_marks() : elements().gaps();
  }
  Array elements() const override {
    return reading([&] {
      const Bytes bytes = file->open().all();
      const std::size_t size = count_of(known.shape) * item_size(known.dtype);
      // The bytes of a bool may be other than 0 and 1.
      const bool is_as_in_memory =
          known.dtype != DType::boolean && (confirmed_ || bytes.view().starts_with(npy_header(known)));
      if (!is_as_in_memory || size == 0) return apply_missing(decode_file(bytes, path), missing);
      return apply_missing(Array::from_bytes(known.dtype, known.shape, bytes.slice(bytes.size() - size, size)),
                           missing);
    });
  }

  bool has_listed_header() const { return is_as_listed() && confirmed_; }

 private:
  bool has_rows_apart_in_file() const override { return !known.shape.empty() && has_listed_header(); }

  bool is_as_listed() const try {
    if (!confirmed_) {
      const std::string expected = npy_header(known);
      confirmed_ = file->head(expected.size()).view() == expected;
    }
    if (!confirmed_) file->open();  // only its checksum tells a new header from a damaged one
    return confirmed_;
  } catch (const Error& error) {
    if (error.code() != Errc::damaged) throw;
    return true;  // reading its elements says what is wrong
  }

  Outline replaced_outline() const {
    const NpyHeader header = read_header(*file);
    if (holds_packed_strings(header)) return {DType::string, locate(header, {0}).shape};
    if (!header.type.fields.empty())
      fail(Errc::unsupported, "{} lists it as one value, but it is a structured array", sidecar_name);
    return {header.type.dtype(), header.shape};
  }

  mutable std::atomic<bool> confirmed_ = false;
};

class Unreadable final : public Source {
 public:
  Unreadable(const Error& error, const File& file)
      : error_(error.action().empty() ? Error(error.code(), "read", file.label(), error.reason()) : error) {}
  Outline outline() const override { throw error_; }
  Array elements() const override { throw error_; }

 private:
  Error error_;
};

Pinned unreadable(const Error& error, const File& file) {
  return {.kind = Kind::value, .source = std::make_shared<Unreadable>(error, file)};
}

Pinned node_for(const FilePtr& file, const NpyHeader& header, const FieldPath& path, const SavedGaps& missing,
                bool sealed) try {
  const bool packed = holds_packed_strings(header);
  const Strided where = locate(header, packed ? FieldPath{0} : path);
  Pinned node{.modified = file->modified()};
  if (!packed && !where.type->fields.empty()) {
    NameSet names;
    for (std::size_t i = 0; i < where.type->fields.size(); ++i) {
      FieldPath inner = path;
      inner.push_back(i);
      Pinned field = node_for(file, header, inner, {}, false);
      field.name = where.type->fields[i].name;
      names.add(node, std::move(field));
    }
    return node;
  }
  check_width(*where.type, count_of(where.shape));
  auto source = std::make_shared<NpySource>(
      file, path, Outline{packed ? DType::string : where.type->dtype(), where.shape}, missing);
  source->is_sealed = sealed;
  source->is_in_rows = has_rows_apart(header, path);
  source->is_time = holds_times(*where.type);
  if (source->is_time)
    node.set_meta(
        Meta::Object{{"unit", where.type->unit}, {"time", where.type->kind == 'M' ? "datetime" : "timedelta"}});
  node.kind = Kind::value;
  node.source = std::move(source);
  return node;
} catch (const Error& error) {
  return unreadable(error, *file);
}

Pinned import_with(const FilePtr& file, const SavedGaps& missing, bool sealed) try {
  return node_for(file, read_header(*file), {}, missing, sealed);
} catch (const Error& error) {
  return unreadable(error, *file);
}

bool is_damaged(const File& file) try {
  file.open();
  return false;
} catch (const Error& error) {
  return error.code() == Errc::damaged;
}

}  // namespace

Pinned import_npy(const FilePtr& file, const Import& /*import*/) { return import_with(file, {}, false); }

Array decode_npy(const Bytes& bytes) { return decode_file(bytes, {}); }

Pinned import_listed_npy(const FilePtr& file, SidecarEntry entry, bool sealed) {
  const bool is_text = entry.outline.dtype == DType::string;
  const auto as_listed = [&]<class Value>(std::type_identity<Value>) {
    auto source = std::make_shared<Value>(file, FieldPath(), std::move(entry.outline), std::move(entry.missing));
    source->is_sealed = true;
    return Pinned{.kind = Kind::value, .modified = file->modified(), .source = std::move(source)};
  };
  Pinned node;
  if (sealed && !is_text && npy_size(entry.outline) == file->size()) {
    node = as_listed(std::type_identity<ListedNumbers>());
  } else {
    node = import_with(file, entry.missing, sealed && is_text);
    // A damaged value keeps its listed shape, so that a journal still applies to the others.
    const auto* read = dynamic_cast<const NpySource*>(node.source.get());
    const bool differs = read == nullptr || read->known != entry.outline;
    if (sealed && differs && is_damaged(*file)) node = as_listed(std::type_identity<NpySource>());
  }
  if (entry.meta) node.shared_meta = std::move(entry.meta);
  return node;
}

std::optional<StoredNumbers> stored_numbers(const Source& value, std::uint64_t least_size) try {
  const auto* npy = dynamic_cast<const ListedNumbers*>(&value);
  if (npy == nullptr) return std::nullopt;
  if (has_nan(npy->known.dtype) && !npy->missing.empty()) return std::nullopt;  // loading makes those rows NaN
  const std::uint64_t size = count_of(npy->known.shape) * item_size(npy->known.dtype);
  const auto place = size >= least_size ? npy->file->place() : std::nullopt;
  if (!place || !npy->has_listed_header()) return std::nullopt;
  return StoredNumbers{npy->file, *place + npy->file->size() - size, size};
} catch (const Error&) {
  return std::nullopt;  // reading it says what is wrong
}

FilePtr stored_text(const Pinned& value) {
  const auto* npy = dynamic_cast<const NpySource*>(value.source.get());
  return npy != nullptr && npy->is_sealed && npy->known.dtype == DType::string ? npy->file : nullptr;
}

}  // namespace datafs::detail
