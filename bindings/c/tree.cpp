// Directories, the filesystem's verbs, and metadata.
#include "bindings/c/tensor.hpp"
#include "datafs/io/text.hpp"

using namespace datafs;
using namespace datafs::c;

datafs_dir* datafs_store_new() {
  return handle_of<datafs_dir>([] { return Dir(Store()); });
}

datafs_dir* datafs_dir_open(const datafs_dir* dir, const char* path) {
  return handle_of<datafs_dir>([&] { return use(dir).dir(given(path, "the path")); });
}

int datafs_exists(const datafs_dir* dir, const char* path) {
  return result_or(-1, [&] { return use(dir).exists(given(path, "the path")); });
}

int datafs_is_directory(const datafs_dir* dir, const char* path) {
  return result_or(-1, [&] { return use(dir).is_directory(given(path, "the path")); });
}

datafs_array* datafs_list(const datafs_dir* dir, const char* path) {
  return handle_of<datafs_array>([&] {
    std::vector<std::string> names;
    for (const DirEntry& entry : use(dir).list(given(path, "the path"))) names.push_back(entry.name);
    return Array(names);
  });
}

datafs_array* datafs_glob(const datafs_dir* dir, const char* pattern) {
  return handle_of<datafs_array>([&] {
    std::vector<std::string> paths;
    for (const Path& path : use(dir).glob(given(pattern, "the pattern"))) paths.push_back(path.string());
    return Array(paths);
  });
}

int datafs_copy(const datafs_dir* dir, const char* from, const char* to) {
  return code_of([&] { use(dir).copy(given(from, "the source"), given(to, "the destination")); });
}

int datafs_rename(const datafs_dir* dir, const char* from, const char* to) {
  return code_of([&] { use(dir).rename(given(from, "the source"), given(to, "the destination")); });
}

int datafs_remove(const datafs_dir* dir, const char* path) {
  return code_of([&] { use(dir).remove(given(path, "the path")); });
}

int datafs_remove_all(const datafs_dir* dir, const char* path) {
  return code_of([&] { use(dir).remove_all(given(path, "the path")); });
}

int datafs_truncate(const datafs_dir* dir, const char* path, size_t rows) {
  return code_of([&] { use(dir).truncate(given(path, "the path"), rows); });
}

int datafs_write_file(const datafs_dir* dir, const char* path, const void* bytes, size_t size) {
  return code_of([&] {
    const std::span content = given(static_cast<const char*>(bytes), size, "the content");
    use(dir).write_file(given(path, "the path"), {content.data(), content.size()});
  });
}

int datafs_set_meta(const datafs_dir* dir, const char* path, const char* key, const char* text) {
  return code_of([&] { use(dir).set_meta(given(path, "the path"), given(key, "the key"), given(text, "the text")); });
}

int datafs_set_meta_json(const datafs_dir* dir, const char* path, const char* key, const char* json) {
  return code_of(
      [&] { use(dir).set_meta(given(path, "the path"), given(key, "the key"), parse_json(given(json, "the JSON"))); });
}

int datafs_remove_meta(const datafs_dir* dir, const char* path, const char* key) {
  return code_of([&] { use(dir).remove_meta(given(path, "the path"), given(key, "the key")); });
}

datafs_array* datafs_meta(const datafs_dir* dir, const char* path, const char* key) {
  return handle_of<datafs_array>([&] {
    const Meta all = use(dir).meta(given(path, "the path"));
    if (key == nullptr) return Array(to_json(all));
    if (!all.contains(key)) fail(std::errc::no_such_file_or_directory, "'{}' has no metadata '{}'", path, key);
    return Array(all[key].is<std::string>() ? all[key].as<std::string>() : to_json(all[key]));
  });
}
