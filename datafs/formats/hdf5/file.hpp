// An HDF5 file that is being read. It is open only during each use: the library shares an open file within a process,
// so one that stayed open would hide later changes, and keep h5py from writing it.
#pragma once

#include <map>

#include "datafs/formats/hdf5/library.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail::hdf5 {

/// Where an object lies in its file.
using Address = hobj_ref_t;

Address address_of(hid_t object);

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
  std::map<Address, std::string> dimension_names;
  /// The values of the compound dataset that was read last, since they are all read at once.
  std::pair<Address, std::vector<Array>> last_compound;

 private:
  using Stamp =
      std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;  // inode, size, seconds, nanoseconds
  Stamp stamp() const;
  Handle open_file() const;

  std::optional<std::filesystem::path> path_;
  Stamp stamp_;
  unsigned flags_ = H5F_ACC_RDONLY;
};

}  // namespace datafs::detail::hdf5
