// `Dir`: the forms that set a `std::error_code`.
#include "datafs/store/dir.hpp"

namespace datafs {
namespace {

// `otherwise`, if given, is what the operation returns on failure.
template <class Work, class... Result>
auto catching(std::error_code& error, Work work, Result... otherwise) {
  error.clear();
  try {
    return work();
  } catch (const Error& thrown) {
    error = thrown.code();
    return (otherwise, ...);
  }
}

}  // namespace

Status Dir::status(const Path& path, std::error_code& error) const {
  Status found = catching(
      error, [&] { return status(path); }, Status());
  if (!error && found.kind == Kind::none) catching(error, [&] { last_write_time(path); });
  return found;
}
bool Dir::exists(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return exists(path); }, false);
}
bool Dir::is_directory(const Path& path, std::error_code& error) const {
  return status(path, error).kind == Kind::directory;
}
bool Dir::is_regular_file(const Path& path, std::error_code& error) const {
  const Kind kind = status(path, error).kind;
  return kind == Kind::value || kind == Kind::file;
}
bool Dir::is_empty(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return is_empty(path); }, false);
}
bool Dir::create_directory(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return create_directory(path); }, false);
}
bool Dir::create_directories(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return create_directories(path); }, false);
}
void Dir::copy(const Path& from, const Path& to, std::error_code& error) const { copy(from, to, {}, error); }
void Dir::copy(const Path& from, const Path& to, CopyOptions options, std::error_code& error) const {
  catching(error, [&] { copy(from, to, options); });
}
void Dir::rename(const Path& from, const Path& to, std::error_code& error) const {
  catching(error, [&] { rename(from, to); });
}
bool Dir::remove(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return remove(path); }, false);
}
std::uintmax_t Dir::remove_all(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return remove_all(path); }, static_cast<std::uintmax_t>(-1));
}
Time Dir::last_write_time(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return last_write_time(path); }, Time::min());
}
void Dir::last_write_time(const Path& path, Time time, std::error_code& error) const {
  catching(error, [&] { last_write_time(path, time); });
}
DirectoryIterator Dir::directory_iterator(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return directory_iterator(path); }, DirectoryIterator());
}
DirectoryIterator Dir::recursive_directory_iterator(const Path& path, std::error_code& error) const {
  return catching(
      error, [&] { return recursive_directory_iterator(path); }, DirectoryIterator());
}
std::vector<Path> Dir::glob(const Path& pattern, std::error_code& error) const {
  return catching(
      error, [&] { return glob(pattern); }, std::vector<Path>());
}
void Dir::reorder(const Path& path, const std::vector<std::string>& first, std::error_code& error) const {
  catching(error, [&] { reorder(path, first); });
}

}  // namespace datafs
