#include "datafs/io/archive/formats.hpp"

#include <strings.h>

#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/io/text/read.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/plot/plot.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs::detail {
namespace {

Pinned import_zip(const FilePtr& file, const Import& import) {
  return lazy_directory(file->label(), file->modified(), [=] {
    if (file->disk_path() == nullptr) return import_folder(open_zip(file, import).root, inside(*file, import));
    Run run(*file->disk_path(), import, file->label());
    run.warn_of_problem();
    return run.tree();
  });
}

void write_snapshot(const Pinned& node, const SaveOptions& options, Sink& sink) {
  node.is_directory() ? write_zip(node, options.compress, sink) : write_zip(as_directory(node), options.compress, sink);
}

void write_npy(const Pinned& node, const SaveOptions& /*options*/, Sink& sink) {
  if (node.is_directory()) fail(std::errc::is_a_directory, "a .npy file holds one value, not a directory; use .zip");
  refuse_plain_file(node);
  // A lone .npy has no sidecar, so a missing integer would read as 0.
  Array array = node.elements();
  if (array.has_missing_rows() && array.dtype() != DType::string) {
    const auto floats = converted_exactly(array, DType::float64);
    if (!floats) fail(Errc::wrong_type, "a .npy file cannot mark missing rows among integers this large; use .zip");
    array = *floats;
  }
  npy_content(array)->write_to(sink);
}

void write_svg(const Pinned& node, const SaveOptions& /*options*/, Sink& sink) { sink.write(to_svg(plot(node))); }

}  // namespace

std::span<const Format> formats() {
  static const std::vector<Format> table = {
      {".npy", import_npy, write_npy},
      {".zip", import_zip, write_snapshot},
      {".npz", import_zip, write_snapshot},
      {".tsv", import_text, nullptr, TextStyle::tsv},
      {".csv", import_text, nullptr, TextStyle::csv},
      {".txt", import_text, nullptr, TextStyle::bare, true},
      {".json", nullptr, nullptr, TextStyle::json},
      {".svg", nullptr, write_svg},
      {".dat", import_text, nullptr, std::nullopt, true},
      {".xvg", import_text},
  };
  return table;
}

const Format* find_format(std::string_view name) {
  for (const Format& format : formats()) {
    const std::size_t size = format.extension.size();
    if (name.size() >= size && strncasecmp(&name[name.size() - size], format.extension.data(), size) == 0)
      return &format;
  }
  return nullptr;
}

Kind kind_by_name(const DirEntry& entry) {
  const Format* format = entry.kind == Kind::file ? find_format(entry.name) : nullptr;
  if (format == nullptr || format->read == nullptr) return entry.kind;
  return format->read == import_npy ? Kind::value : Kind::directory;
}

std::string_view stem_of(std::string_view name) {
  const Format* format = find_format(name);
  return format != nullptr ? name.substr(0, name.size() - format->extension.size()) : name;
}

void write_as(const Format& format, Pinned node, const SaveOptions& options, Sink& sink) {
  if (format.text) {
    write_text(table(std::move(node), {.keep = options.keep}), {*format.text, options.guard_formulas}, sink);
  } else {
    prune(node, options.keep);
    format.write(node, options, sink);
  }
}

}  // namespace datafs::detail
