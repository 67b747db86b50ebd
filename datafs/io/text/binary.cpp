#include "datafs/io/text/binary.hpp"

#include <array>

#include "datafs/base/error.hpp"

namespace datafs::detail {
namespace {

using namespace std::string_view_literals;

struct BinaryKind {
  std::string_view mark;
  std::string_view name;
  std::string_view advice;
  std::size_t offset = 0;
};

constexpr std::string_view by_extension = "give it its usual extension, and read it with datafs::formats";
constexpr std::string_view from_trajectory = "write what you need of it with gmx traj -f FILE -ox out.xvg";
constexpr std::string_view no_table = "it holds no table";

constexpr std::array<BinaryKind, 30> binary_kinds = {{
    {"PAR1\x15", "a Parquet file", "convert it with pandas.read_parquet(FILE).to_csv('out.csv', index=False)"},
    {"ARROW1\0"sv, "an Arrow or Feather file",
     "convert it with pandas.read_feather(FILE).to_csv('out.csv', index=False)"},
    {"MATLAB 5.0 MAT-file", "a MATLAB file", "convert it with numpy.savez('out.npz', **scipy.io.loadmat(FILE))"},
    {"MATLAB 7.3 MAT-file", "a MATLAB file that is HDF5 inside", "rename it to .h5; its axes are then reversed"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook, or another Office file", "save its sheet as CSV"},
    {"CDF\1", "a NetCDF-3 file", by_extension},
    {"CDF\2", "a NetCDF-3 file", by_extension},
    {"CDF\5", "a NetCDF-3 file", by_extension},
    {"SQLite format 3\0"sv, "an SQLite database",
     "export a table with sqlite3 -csv -header FILE 'select * from TABLE'"},
    {"\x80\2", "a Python pickle", "load it in Python, and save its arrays with numpy.savez"},
    {"\x80\3", "a Python pickle", "load it in Python, and save its arrays with numpy.savez"},
    {"\x80\4\x95", "a Python pickle", "load it in Python, and save its arrays with numpy.savez"},
    {"\x80\5\x95", "a Python pickle", "load it in Python, and save its arrays with numpy.savez"},
    {"SIMPLE  =                    T", "a FITS file",
     "convert it with astropy.table.Table.read(FILE).write('out.csv')"},
    {"root\0"sv, "a ROOT file", "read it with uproot, and save its arrays with numpy.savez"},
    {"\xFF\xFF\x26\xFD", "an energy file of GROMACS", "convert it with gmx energy -f FILE -o out.xvg"},
    {"\0\0\x07\xCB"sv, "a trajectory of GROMACS", from_trajectory},
    {"\0\0\x07\xC9"sv, "a trajectory of GROMACS", from_trajectory},
    {"\0\x02\x9F\x29"sv, "a checkpoint of GROMACS", no_table},
    {"\x89HDF\r\n", "an HDF5 file", by_extension},
    {"\x1F\x8B\x08", "compressed with gzip", by_extension},
    {"1AY&SY", "compressed with bzip2", by_extension, 4},
    {"\xFD\x37zXZ", "compressed with xz", by_extension},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", by_extension},
    {"ustar\0"sv, "a tar archive", by_extension, 257},
    {"ustar  \0"sv, "a tar archive", by_extension, 257},
    {"PK\3\4", "a zip archive, or an Excel workbook", "give it the extension .zip, or save the sheet as CSV"},
    {"\x89PNG", "a PNG picture", no_table},
    {"\xFF\xD8\xFF", "a JPEG picture", no_table},
    {"%PDF-1.", "a PDF document", no_table},
}};

}  // namespace

void refuse_known_binary(std::string_view file) {
  for (const BinaryKind& kind : binary_kinds) {
    if (file.size() > kind.offset && file.substr(kind.offset).starts_with(kind.mark))
      fail(Errc::unsupported, "it is {}; {}", kind.name, kind.advice);
  }
}

}  // namespace datafs::detail
