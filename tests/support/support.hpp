// What the C++ tests share.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <fstream>
#include <sstream>

#include "datafs/io/io.hpp"
#include "datafs/io/text.hpp"
#include "datafs/table/compare.hpp"

using namespace datafs;
namespace fs = std::filesystem;

using Names = std::vector<std::string>;
using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using ElementTypes =
    std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
               std::uint64_t, float, double, std::complex<float>, std::complex<double>, std::string>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The error that `work` throws.
inline Error error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

inline bool says(const Error& error, std::string_view text) {
  return std::string_view(error.what()).find(text) != std::string_view::npos;
}

/// As TSV, with spaces for tabs and `|` for line ends.
inline std::string text(const Table& table) {
  StringSink sink;
  write_text(table, {}, sink);
  std::ranges::replace(sink.text, '\t', ' ');
  std::ranges::replace(sink.text, '\n', '|');
  return sink.text;
}

inline Names names(const Dir& dir, const Path& path = {}) {
  Names found;
  for (const DirEntry& entry : dir.directory_iterator(path)) found.push_back(entry.name);
  return found;
}

/// Every difference, one a line.
inline std::string differences(const Pinned& a, const Pinned& b) {
  std::string all;
  for (const Difference& difference : diff(a, b)) all += difference.path.string() + ": " + difference.what + '\n';
  return all;
}

inline std::string read_bytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void write_bytes(const fs::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

/// A folder that is removed afterwards.
class Scratch {
 public:
  Scratch() {
    std::string pattern = (fs::temp_directory_path() / "datafs-test-XXXXXX").string();
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no scratch folder");
    path = fs::canonical(pattern);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { fs::remove_all(path); }
  fs::path operator/(const fs::path& name) const { return path / name; }
  fs::path path;
};
