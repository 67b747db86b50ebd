// emer's typed headers: `|Epoch`, `%Input[2:0,0]<2:5,5>`, `%Input[2:0,1]`, ….
#pragma once

#include "datafs/io/text/records.hpp"
#include "datafs/store/array.hpp"

namespace datafs::detail {

inline constexpr std::string_view emer_sigils = "$%#|^@";

/// Fields that together make one column.
struct TextColumn {
  std::string name;
  std::size_t first_field = 0;
  Shape cell;
  std::optional<DType> dtype;  // if the header gives it
};

/// Whether a record is such a header.
bool is_emer_header(const Record& record, char separator);
/// Throws `Errc::malformed` if a tensor does not have as many fields as its shape says.
std::vector<TextColumn> emer_columns(const Record& header);
/// The header field for one element of a column.
std::string emer_field(const std::string& name, const Array& column, std::size_t element);

}  // namespace datafs::detail
