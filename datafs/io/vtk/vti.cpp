// ImageData, with its arrays appended raw, each after its size in 8 bytes.
// Bool becomes UInt8, a complex number two components, and integers with missing rows float64 with NaN. The scalars,
// vectors and text beside the fields become field data.
#include <cstring>
#include <mutex>

#include "datafs/base/text.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/plot/detail/xml.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs::detail {
namespace {

std::string vtk_type(DType dtype) {
  const std::size_t bits = 8 * item_size(dtype) / (is_complex(dtype) ? 2 : 1);
  if (has_nan(dtype)) return fmt::format("Float{}", bits);
  return fmt::format("{}Int{}", is_unsigned(dtype) || dtype == DType::boolean ? "U" : "", bits);
}

// Only floats can be missing in VTK.
DType written_type(const Pinned& value) { return gaps_of(value).empty() ? value.outline().dtype : DType::float64; }

// The elements of a value, with the components of each point together.
class PointBytes final : public Content {
 public:
  explicit PointBytes(GridField field)
      : field_(std::move(field)),
        outline_(field_.value.outline()),
        type_(written_type(field_.value)),
        width_(item_size(type_)) {}

  std::uint64_t size() const override { return count_of(outline_.shape) * width_; }

  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    const std::lock_guard lock(mutex_);
    most = std::min<std::uint64_t>(most, size() - offset);
    scratch = field_.has_components_first ? interleaved(offset, most) : as_stored(offset, most);
    if (offset + scratch.size() == size()) held_ = {};  // so that only one field is in memory at a time
    return scratch;
  }

 private:
  struct Held {
    std::optional<Array> whole;
    std::optional<Array> slab;
    std::size_t first_row = 0;
  };

  Array rows(std::size_t begin, std::size_t end) const {
    const Pinned& value = field_.value;
    const bool is_part = value.source && value.source->reads_in_part() && end - begin < outline_.rows();
    if (!is_part && !held_.whole) held_.whole = value.elements();
    Array stored = is_part ? value.source->rows(begin, end) : held_.whole.value_or(Array());
    if (!is_part && !stored.is_scalar()) stored = stored.slice(begin, end);
    if (stored.dtype() == type_) return stored;
    if (const auto floats = converted_exactly(stored, type_)) return *floats;
    fail(Errc::wrong_type, "'{}' has missing rows, which a .vti cannot mark among integers this large", value.name);
  }

  // The bytes of the `count` rows that begin at `first`.
  std::string_view slab(std::size_t first, std::size_t count) const {
    if (!held_.slab || held_.first_row != first) {
      held_.slab.reset();
      held_.slab = rows(first, std::min(first + count, outline_.rows()));
      held_.first_row = first;
    }
    return held_.slab->bytes().view();
  }

  std::string as_stored(std::uint64_t offset, std::size_t most) const {
    constexpr std::size_t batches_in_a_slab = 16;
    const std::size_t cell = count_of(outline_.cell());
    const std::size_t count = rows_in_a_batch(cell / batches_in_a_slab);
    const std::size_t first = offset / (cell * width_) / count * count;
    return std::string(slab(first, count).substr(offset - first * cell * width_, most));
  }

  std::string interleaved(std::uint64_t offset, std::size_t most) const {
    const char* stored = slab(0, outline_.rows()).data();
    const std::size_t points = count_of(field_.extent), components = field_.components;
    const std::size_t first = offset / width_, end = (offset + most - 1) / width_ + 1;
    std::string bytes((end - first) * width_, '\0');
    for (std::size_t i = first; i < end; ++i)
      std::memcpy(&bytes[(i - first) * width_], stored + (i % components * points + i / components) * width_, width_);
    return bytes.substr(offset % width_, most);
  }

  GridField field_;
  Outline outline_;
  DType type_;
  std::size_t width_;
  mutable std::mutex mutex_;
  mutable Held held_;
};

class ContentsInTurn final : public Content {
 public:
  void add(ContentPtr part) {
    ends_.push_back(size() + part->size());
    parts_.push_back(std::move(part));
  }
  std::uint64_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  std::string_view piece(std::uint64_t offset, std::size_t most, std::string& scratch) const override {
    const auto i = static_cast<std::size_t>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
    return parts_[i]->piece(offset - (i == 0 ? 0 : ends_[i - 1]), most, scratch);
  }

 private:
  std::vector<ContentPtr> parts_;
  std::vector<std::uint64_t> ends_;
};

ContentPtr content_of_text(std::string text) { return content_of({Bytes::adopt(std::move(text))}); }
std::string name_in_xml(const Pinned& value) { return xml_text(printable(value.name)); }

// Each function appends a value, and returns the element that describes it.
class AppendedArrays {
 public:
  std::string add_numbers(const GridField& field) {
    const Outline outline = field.value.outline();
    const bool has_parts = is_complex(outline.dtype);
    std::string attributes = fmt::format(R"(NumberOfComponents="{}")", field.components * (has_parts ? 2 : 1));
    for (std::size_t i = 0; has_parts && i < field.components; ++i) {
      attributes += fmt::format(R"( ComponentName{0}="real{2}" ComponentName{1}="imag{2}")", 2 * i, 2 * i + 1,
                                field.components == 1 ? "" : std::to_string(i));
    }
    return fmt::format(R"(      <DataArray type="{}" Name="{}" {} NumberOfTuples="{}" {}/>)"
                       "\n",
                       vtk_type(written_type(field.value)), name_in_xml(field.value), attributes,
                       count_of(field.extent), append(std::make_shared<PointBytes>(field)));
  }

  std::string add_text(const Pinned& value) {
    const View<std::string> texts(value.elements());
    std::string joined;
    for (const std::string_view text : texts) {
      const bool has_nul = text.find('\0') != std::string_view::npos;
      joined.append(has_nul ? printable(text) : std::string(text)).push_back('\0');
    }
    return fmt::format(R"(      <Array type="String" Name="{}" NumberOfTuples="{}" {}/>)"
                       "\n",
                       name_in_xml(value), texts.size(), append(content_of_text(std::move(joined))));
  }

  ContentPtr content() const { return data_; }

 private:
  std::string append(ContentPtr bytes) {
    const std::uint64_t offset = data_->size(), size = bytes->size();
    data_->add(content_of_text({reinterpret_cast<const char*>(&size), sizeof size}));
    data_->add(std::move(bytes));
    return fmt::format(R"(format="appended" offset="{}")", offset);
  }

  std::shared_ptr<ContentsInTurn> data_ = std::make_shared<ContentsInTurn>();
};

// The attribute that tells ParaView which field to show, or to take for vectors.
std::string active_field(const Image& image, std::string_view attribute, std::size_t components) {
  for (const GridField& field : image.fields) {
    if (field.components == components && !is_complex(field.value.outline().dtype))
      return fmt::format(R"( {}="{}")", attribute, name_in_xml(field.value));
  }
  return "";
}

}  // namespace

ContentPtr vti_content(const Image& image) {
  const Shape& points = image.fields.front().extent;
  const Grid grid(image.fields.front().value);
  std::string extent, origin, spacing;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool has_it = axis < points.size();
    const char* space = axis == 0 ? "" : " ";
    extent += fmt::format("{}0 {}", space, has_it ? points[points.size() - 1 - axis] - 1 : 0);
    origin += fmt::format("{}{}", space, has_it ? grid.origin(axis) : 0);
    spacing += fmt::format("{}{}", space, has_it ? grid.spacing(axis) : 1);
  }
  AppendedArrays arrays;
  std::string field_data, point_data;
  for (const Pinned& value : image.others) {
    const Outline outline = value.outline();
    if (count_of(outline.shape) == 0) continue;
    field_data += outline.dtype == DType::string ? arrays.add_text(value) : arrays.add_numbers({value, outline.shape});
  }
  for (const GridField& field : image.fields) point_data += arrays.add_numbers(field);

  auto file = std::make_shared<ContentsInTurn>();
  file->add(content_of_text(fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
  <ImageData WholeExtent="{0}" Origin="{1}" Spacing="{2}">
    <FieldData>
{3}    </FieldData>
    <Piece Extent="{0}"><PointData{4}{5}>
{6}    </PointData></Piece>
  </ImageData>
  <AppendedData encoding="raw">
_)",
                                        extent, origin, spacing, field_data, active_field(image, "Scalars", 1),
                                        active_field(image, "Vectors", 3), point_data)));
  file->add(arrays.content());
  file->add(content_of_text("\n  </AppendedData>\n</VTKFile>\n"));
  return file;
}

}  // namespace datafs::detail
