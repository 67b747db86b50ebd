// VTK's XML files: an image as `.vti`, and a series of them as `.pvd`.
#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/vtk/fields.hpp"

namespace datafs::detail {

/// It reads the values as it is read, a slab at a time.
ContentPtr vti_content(const Image& image);
/// It names the file of each row `STEM.ROW.vti`.
std::string pvd_text(const FieldSeries& series, std::string_view stem);

/// Writes the `.pvd` and the files beside it. None is replaced until all are on the disk. Hold the target's lock.
void save_pvd(Pinned node, const fs::path& target);
/// A file that `save_pvd` might replace besides its target, if there is one.
std::optional<fs::path> row_file_beside(const fs::path& target);

}  // namespace datafs::detail
