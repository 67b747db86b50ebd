#include "datafs/formats/hdf5/classic.hpp"

#include <algorithm>
#include <cstring>

#include "datafs/formats/hdf5/netcdf.hpp"
#include "datafs/formats/hdf5/packing.hpp"
#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/formats/hdf5/types.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail::hdf5 {
namespace {

// By their numbers in the file, which start at 1. Characters are `string`.
constexpr std::array classic_types = {DType::int8,    DType::string,  DType::int16, DType::int32,
                                      DType::float32, DType::float64, DType::uint8, DType::uint16,
                                      DType::uint32,  DType::int64,   DType::uint64};

DType element_type(DType dtype) { return dtype == DType::string ? DType::uint8 : dtype; }

[[noreturn]] void fail_cut_short() {
  fail(Errc::damaged, "it is cut short or damaged: its header asks for more bytes");
}

std::uint64_t padding_after(std::uint64_t size) { return (4 - size % 4) % 4; }

template <std::size_t Size>
void reverse_each(char* bytes, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) std::reverse(bytes + i * Size, bytes + (i + 1) * Size);
}

void from_big_endian(char* bytes, std::size_t count, DType dtype) {
  switch (item_size(dtype)) {
    case 2: return reverse_each<2>(bytes, count);
    case 4: return reverse_each<4>(bytes, count);
    case 8: return reverse_each<8>(bytes, count);
    default: return;
  }
}

struct ClassicVariable {
  std::string name;
  Meta::List dimensions;
  Shape shape;
  bool is_in_records = false;
  Attributes attributes;
  DType dtype = DType::float64;
  std::uint64_t offset = 0;

  std::size_t rows() const { return Outline{dtype, shape}.rows(); }
  std::size_t row_size() const {
    return count_of({count_of(Outline{dtype, shape}.cell()), item_size(element_type(dtype))});
  }
};

struct ClassicHeader {
  /// Nothing if the writer could not go back to put it in.
  std::optional<std::uint64_t> records;
  Attributes attributes;
  std::vector<ClassicVariable> variables;
};

class HeaderReader {
 public:
  explicit HeaderReader(InputFile file) : file_(std::move(file)) {}

  ClassicHeader read() {
    const char version = take(4).back();
    count_size_ = version == 5 ? 8 : 4;
    offset_size_ = version == 1 ? 4 : 8;
    ClassicHeader header;
    const std::uint64_t streaming = count_size_ == 4 ? UINT32_MAX : UINT64_MAX;
    if (const std::uint64_t records = number(count_size_); records != streaming) header.records = records;
    for (std::uint64_t left = list_length(dimension_tag); left != 0; --left) {
      std::string called = name();
      dimensions_.emplace_back(std::move(called), number(count_size_));
    }
    header.attributes = attributes(file_.name());
    for (std::uint64_t left = list_length(variable_tag); left != 0; --left) header.variables.push_back(variable());
    return header;
  }

 private:
  static constexpr std::uint64_t dimension_tag = 10, variable_tag = 11, attribute_tag = 12;

  [[noreturn]] void fail_header(std::string_view what) const {
    fail(Errc::damaged, "its NetCDF header is damaged before byte {}: {}", position_, what);
  }

  void skip(std::uint64_t size) {
    if (size > file_.size() - position_) fail_cut_short();
    position_ += size;
  }

  std::string take(std::uint64_t size) {
    constexpr std::uint64_t block_size = 1 << 16;
    const std::uint64_t start = position_;
    skip(size);
    if (position_ > block_start_ + block_.size()) {
      block_start_ = start;
      block_ = file_.read(start, std::min(std::max(size, block_size), file_.size() - start));
    }
    return block_.substr(start - block_start_, size);
  }

  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8U | static_cast<std::uint8_t>(byte);
    return value;
  }

  // Of things that each take at least a byte.
  std::uint64_t count() {
    const std::uint64_t value = number(count_size_);
    if (value > file_.size() - position_) fail_cut_short();
    return value;
  }

  std::uint64_t list_length(std::uint64_t tag) {
    const std::uint64_t found = number(4);
    const std::uint64_t length = count();
    if (found != tag && (found != 0 || length != 0)) fail_header("a list has the wrong tag");
    return length;
  }

  std::string name() {
    constexpr std::uint64_t longest_name = 256;
    const std::uint64_t size = count();
    if (size == 0 || size > longest_name) fail_header("a name must have 1 to 256 bytes");
    return padded_text(take(size + padding_after(size)).substr(0, size));
  }

  DType type() {
    const std::uint64_t index = number(4) - 1;
    if (index >= classic_types.size()) fail_header("a type is unknown");
    return classic_types.at(index);
  }

  Attributes attributes(const std::string& owner) {
    Attributes all;
    for (std::uint64_t left = list_length(attribute_tag); left != 0; --left) {
      std::string called = name();
      const DType dtype = type();
      const std::size_t elements = count();
      const std::size_t size = count_of({elements, item_size(element_type(dtype))});
      if (dtype == DType::string) {
        all.add(std::move(called), padded_text(take(size)));
      } else if (elements > Attributes::most_elements) {
        skip(size);
        file_.warn(printable(fmt::format("{}: its attribute {}{}", owner, called, Attributes::too_large)));
      } else {
        std::string bytes = take(size);
        from_big_endian(bytes.data(), elements, dtype);
        all.add(std::move(called), Array::copy_of(dtype, {elements}, bytes.data()));
      }
      skip(padding_after(size));
    }
    return all;
  }

  ClassicVariable variable() {
    ClassicVariable one{.name = name()};
    const std::uint64_t rank = count();
    if (rank > limits::rank) fail(Errc::too_large, "a variable has more than {} dimensions", limits::rank);
    for (std::uint64_t axis = 0; axis < rank; ++axis) {
      const std::uint64_t id = number(count_size_);
      if (id >= dimensions_.size()) fail_header("a dimension is unknown");
      const auto& [called, length] = dimensions_[id];
      if (length == 0 && axis != 0) fail_header("the unlimited dimension must be a variable's first");
      one.is_in_records = one.is_in_records || length == 0;
      one.dimensions.emplace_back(called);
      one.shape.push_back(length);
    }
    one.attributes = attributes(file_.name() + '/' + one.name);
    one.dtype = type();
    skip(count_size_);  // its size, which is wrong past 4 GiB
    one.offset = number(offset_size_);
    return one;
  }

  InputFile file_;
  std::uint64_t position_ = 0;
  std::string block_;
  std::uint64_t block_start_ = 0;
  std::size_t count_size_ = 4, offset_size_ = 4;
  std::vector<std::pair<std::string, std::uint64_t>> dimensions_;  // the length of the unlimited one is 0
};

std::uint64_t sum_of_sizes(std::uint64_t a, std::uint64_t b) {
  if (b > UINT64_MAX - a) fail_cut_short();
  return a + b;
}

struct Records {
  std::uint64_t size = 0;
  std::uint64_t count = 0;
};

// Rows are padded in a record, unless it has only one.
Records records_of(const ClassicHeader& header, std::uint64_t file_size) {
  std::vector<std::uint64_t> sizes;
  std::uint64_t start = file_size;
  for (const ClassicVariable& variable : header.variables) {
    if (!variable.is_in_records) continue;
    sizes.push_back(variable.row_size());
    start = std::min(start, variable.offset);
  }
  Records records;
  for (const std::uint64_t size : sizes)
    records.size = sum_of_sizes(sum_of_sizes(records.size, size), sizes.size() > 1 ? padding_after(size) : 0);
  if (records.size != 0) records.count = header.records.value_or((file_size - start) / records.size);
  return records;
}

// Where the rows of a variable lie.
struct RowPlaces {
  std::uint64_t offset = 0;
  std::size_t size = 0;
  std::uint64_t stride = 0;

  std::uint64_t span(std::size_t rows) const {
    return rows == 0 ? 0 : sum_of_sizes(count_of({rows - 1, stride}), size);
  }
};

// Rows that lie close together are read in blocks, and others one by one.
void gather_rows(const InputFile& file, const RowPlaces& places, std::size_t begin, std::size_t end, char* out) {
  constexpr std::uint64_t block_size = 1 << 18, widest_gap = 4096;
  const std::size_t step = places.stride - places.size > widest_gap ? 1 : 1 + block_size / places.stride;
  for (std::size_t row = begin; row < end; row += step) {
    const std::size_t rows = std::min(step, end - row);
    const std::string block = file.read(places.offset + row * places.stride, places.span(rows));
    for (std::size_t i = 0; i < rows; ++i, out += places.size)
      std::memcpy(out, block.data() + i * places.stride, places.size);
  }
}

StoredValue classic_value(const InputFile& file, const Outline& outline, const RowPlaces& places) {
  const auto read = [file, outline, places](std::size_t begin, std::size_t end) {
    Shape shape = outline.shape;
    if (!shape.empty()) shape.front() = end - begin;
    const std::size_t size = (end - begin) * places.size;
    const std::shared_ptr<char> bytes = zeroed_bytes(size, size);
    gather_rows(file, places, begin, end, bytes.get());
    from_big_endian(bytes.get(), count_of(shape), outline.dtype);
    return StoredRows{Array::adopt(outline.dtype, shape, bytes.get(), bytes)};
  };
  return {.outline = outline, .read = read, .reads_in_part = true};
}

Pinned classic_node(const InputFile& file, ClassicVariable& variable, const RowPlaces& places) {
  StoredValue value = classic_value(file, {element_type(variable.dtype), variable.shape}, places);
  value = variable.dtype == DType::string
              ? joined_characters(std::move(value), variable.attributes)
              : unpacked(std::move(value), variable.attributes, default_fill(variable.dtype));
  Meta meta = variable.attributes.meta(true);
  describe_variable(meta, variable.dimensions, value.outline.shape.size());
  Pinned node{.name = variable.name, .kind = Kind::value, .source = source_of(std::move(value))};
  if (!meta.empty()) node.set_meta(std::move(meta));
  return node;
}

}  // namespace

Pinned read_classic(const InputFile& file) {
  ClassicHeader header = HeaderReader(file).read();
  const Records records = records_of(header, file.size());
  std::vector<Pinned> children;
  std::uint64_t total = 0;  // variables that overlap could make a small file one of any size
  for (ClassicVariable& variable : header.variables) {
    if (variable.is_in_records) variable.shape.front() = records.count;
    const std::size_t size = variable.row_size();
    const RowPlaces places{variable.offset, size, variable.is_in_records ? records.size : size};
    total = sum_of_sizes(total, count_of({variable.rows(), size}));
    const std::uint64_t end = variable.rows() == 0 ? 0 : sum_of_sizes(places.offset, places.span(variable.rows()));
    if (std::max(total, end) > file.size()) fail_cut_short();
    children.push_back(
        doing("read", file.name() + '/' + variable.name, [&] { return classic_node(file, variable, places); }));
  }
  describe_bounds(children);
  Pinned dir = directory_of(std::move(children));
  if (Meta meta = header.attributes.meta(true); !meta.empty()) dir.set_meta(std::move(meta));
  return dir;
}

}  // namespace datafs::detail::hdf5
