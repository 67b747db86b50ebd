// A collection: a list of times, each with the name of its file.
#include <sys/stat.h>

#include "datafs/io/format.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/plot/detail/xml.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

std::string row_file_name(std::string_view stem, std::size_t row) { return fmt::format("{}.{}.vti", stem, row); }

void write_row_files(const FieldSeries& series, std::string_view stem, const fs::path& folder) {
  for (std::size_t row = 0; row < series.rows().value_or(0); ++row) {
    FileSink sink(disk().create(folder / row_file_name(stem, row)), true);
    vti_content(series.image(row))->write_to(sink);
    sink.sync();
  }
}

}  // namespace

std::string pvd_text(const FieldSeries& series, std::string_view stem) {
  const Array times = series.times();
  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n";
  for (std::size_t row = 0; row < times.rows(); ++row) {
    text += fmt::format("    <DataSet timestep=\"{}\" part=\"0\" file=\"{}\"/>\n", element_text(times, row),
                        xml_text(row_file_name(stem, row)));
  }
  return text + "  </Collection>\n</VTKFile>\n";
}

void save_pvd(Pinned node, const fs::path& target) {
  FieldSeries series(std::move(node), true);
  const std::string stem(stem_of(target.filename().native()));
  const fs::path folder = target.parent_path(), staging = hidden_beside(target, "rows");
  Replacement list(target);
  list.sink().write(pvd_text(series, stem));
  list.sink().sync();
  const std::size_t rows = series.rows().value_or(0);
  std::error_code ignored;
  for (std::size_t row = 0; row < rows; ++row) {
    const fs::path file = folder / row_file_name(stem, row);
    if (fs::is_directory(file, ignored)) fail(std::errc::is_a_directory, "'{}' is a folder", file.string());
    doing("replace", file.string(), [&] { check_writable(file); });
  }
  series.load_for_all_rows();
  fs::remove_all(staging, ignored);
  try {
    if (mkdir(staging.c_str(), 0777) != 0) fail_errno();
    write_row_files(series, stem, staging);
    disk().remove(target);  // so that no list ever names a mixture of old and new rows
    for (std::size_t row = 0; row < rows; ++row)
      disk().rename(staging / row_file_name(stem, row), folder / row_file_name(stem, row));
  } catch (...) {
    fs::remove_all(staging, ignored);
    throw;
  }
  fs::remove(staging, ignored);
  list.publish();
}

std::optional<fs::path> row_file_beside(const fs::path& target) {
  const std::string start = std::string(stem_of(target.filename().native())) + '.';
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(target.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start)) continue;
    const std::size_t end = name.find_first_not_of("0123456789", start.size());
    if (end != start.size() && end != std::string::npos && name.substr(end) == ".vti") return entry.path();
  }
  return std::nullopt;
}

}  // namespace datafs::detail
