// An HDF5 file that is being read. It is open only during each use: the library shares an open file within a process,
// so one that stayed open would hide later changes, and keep h5py from writing it.
#pragma once

#include <map>

#include "datafs/formats/hdf5/library.hpp"
#include "datafs/formats/hdf5/stored_value.hpp"

namespace datafs::detail::hdf5 {

/// Where an object lies in its file.
using Address = hobj_ref_t;

Address address_of(hid_t object);

/// Of a NetCDF-4 variable.
struct Dimension {
  std::string name;
  /// Only of an unlimited one, which may be longer than the variable. Otherwise 0.
  std::size_t length = 0;
};

/// Some rows of a dataset.
struct DatasetRows {
  std::vector<Array> leaves;
  /// For each record.
  Mask unwritten;
};

/// Its members are guarded by the `Session`.
class OpenedFile {
 public:
  explicit OpenedFile(InputFile input);

  /// Throws `Errc::damaged` if the file has changed, unless its writer allows for readers.
  Handle open(Address address) const;
  void check_unchanged() const;

  const InputFile input;
  Address root = 0;
  /// Of the dimension scales that were asked for, since finding one takes a search.
  std::map<Address, Dimension> dimensions;
  /// The values of the compound dataset that was read last, since they are all read at once.
  std::pair<Address, DatasetRows> last_compound;

 private:
  using Stamp =
      std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;  // inode, size, seconds, nanoseconds
  Stamp stamp() const;
  /// Finds the `flags_` that it opens with.
  Handle open_first();
  Handle open_file() const;

  std::optional<std::filesystem::path> path_;
  Stamp stamp_;
  unsigned flags_ = H5F_ACC_RDONLY;
};

}  // namespace datafs::detail::hdf5
