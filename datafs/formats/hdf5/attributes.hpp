// Attributes as metadata, and back. What a plain attribute cannot say is in those whose names start with `datafs:`.
#pragma once

#include <functional>

#include "datafs/formats/hdf5/library.hpp"
#include "datafs/store/meta.hpp"

namespace datafs::detail::hdf5 {

/// The starts and ends of the runs of missing rows.
inline constexpr const char* missing_attribute = "datafs:missing";
/// Marks a plain file.
inline constexpr const char* file_attribute = "datafs:file";
inline constexpr const char* fill_attribute = "_FillValue";

using Warn = std::function<void(const std::string&)>;

class Attributes {
 public:
  static constexpr std::size_t most_elements = std::size_t{1} << 18;
  /// The words that follow the name of one that has more.
  static constexpr std::string_view too_large = " is left out: it is too large for metadata";

  Attributes() = default;
  /// `lose` is told what cannot be shown, in words that follow the name of `object`.
  Attributes(hid_t object, const Warn& lose);

  void add(std::string name, Array array);
  bool has(std::string_view name) const;
  std::optional<Array> find(std::string_view name) const;
  /// Empty unless it is a single text.
  std::string text(std::string_view name) const;
  /// Removes one, so that it is not in the metadata.
  std::optional<Array> take(std::string_view name);
  /// NetCDF has no scalar attributes, so there a list of one is a scalar.
  Meta meta(bool is_netcdf) const;

 private:
  struct Attribute {
    std::string name;
    std::optional<Array> array;
    Meta record;  // if there is no array
  };
  std::vector<Attribute> all_;
};

void write_attribute(hid_t object, const std::string& name, const Array& array);
/// `is_reserved` says which names would mean something else to a reader.
void write_meta(hid_t object, const Meta& meta, const std::function<bool(std::string_view)>& is_reserved);

}  // namespace datafs::detail::hdf5
