// The table of formats.
#include <atomic>
#include <list>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/io/archive/checked_format.hpp"
#include "datafs/io/archive/losses.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/journal/run.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/io/text/json_file.hpp"
#include "datafs/io/text/read.hpp"
#include "datafs/io/vtk/write.hpp"
#include "datafs/plot/detail/svg_file.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/convert.hpp"

namespace datafs {

using namespace detail;

namespace {

Pinned read_npy(const InputFile& input) { return import_npy(input.file(), input.import()); }

// People give any text these extensions.
Pinned read_text_or_json(const InputFile& input) {
  constexpr std::size_t shown = 64;
  return starts_as_json(input.file()->head(shown).view()) ? read_json(input) : read_text(input);
}

Pinned read_run(const InputFile& input, bool is_packed) {
  Run run(input.file(), input.import());
  run.warn_of_problem();
  Pinned top = run.tree();
  if (is_packed) declare_state(top, run.outcome().state);
  return top;
}

Pinned read_zip(const InputFile& input) { return read_run(input, input.file()->disk_path() == nullptr); }

void write_snapshot(const Pinned& node, const SaveOptions& options, Sink& sink) {
  if (node.is_directory()) {
    write_zip(node, options.compress, sink);
  } else {
    write_zip(as_directory(node), options.compress, sink);
  }
}

void write_npy(const Pinned& node, const SaveOptions& /*options*/, Sink& sink) {
  if (node.is_directory()) fail(std::errc::is_a_directory, "a .npy file holds one value, not a directory; use .zip");
  refuse_plain_file(node);
  if (node.outline().dtype == DType::string || gaps_of(node).empty()) return npy_content(node)->write_to(sink);
  // A lone .npy has no sidecar, so a missing integer would read as 0.
  const auto floats = converted_exactly(node.elements(), DType::float64);
  if (!floats) fail(Errc::wrong_type, "a .npy file cannot mark missing rows among integers this large; use .zip");
  npy_content(*floats)->write_to(sink);
}

void write_svg(const Pinned& node, const SaveOptions& /*options*/, Sink& sink) { sink.write(svg_file_of(node)); }

void write_vti(const Pinned& node, const SaveOptions& /*options*/, Sink& sink) {
  vti_content(FieldSeries(node, false).image())->write_to(sink);
}

// `save` and the mount write it with the files that it names.
void refuse_lone_pvd(const Pinned& /*node*/, const SaveOptions& /*options*/, Sink& /*sink*/) {
  fail(Errc::unsupported, "a .pvd needs its .vti files beside it, so save it in a folder");
}

std::vector<Format> built_in_formats() {
  const auto is_npy = [](std::string_view start) { return start.starts_with("\x93NUMPY"); };
  const auto is_zip = [](std::string_view start) { return start.starts_with("PK\3\4"); };
  return {
      {.extension = ".npy",
       .read = read_npy,
       .write = write_npy,
       .recognises = is_npy,
       .gives = Kind::value,
       .only_by_name = false},
      {.extension = ".zip", .read = read_zip, .write = write_snapshot, .recognises = is_zip, .only_by_name = false},
      {.extension = ".npz", .read = read_zip, .write = write_snapshot, .only_by_name = false},
      {.extension = ".tsv", .read = read_text, .only_by_name = false, .text = TextStyle::tsv},
      {.extension = ".csv", .read = read_text, .only_by_name = false, .text = TextStyle::csv},
      {.extension = ".txt", .read = read_text_or_json, .text = TextStyle::bare},
      {.extension = ".json", .read = read_json, .recognises = starts_as_json, .text = TextStyle::json},
      {.extension = ".svg", .write = write_svg},
      {.extension = ".dat", .read = read_text_or_json},
      {.extension = ".xvg", .read = read_text, .only_by_name = false},
      {.extension = ".jsonl", .read = read_json_lines},
      {.extension = ".ndjson", .read = read_json_lines},
      {.extension = ".vti", .write = write_vti},
      {.extension = ".pvd", .write = refuse_lone_pvd},
  };
}

// Readers take no lock: a change publishes a new list, and keeps the old ones.
class FormatTable {
 public:
  static FormatTable& all() {
    static auto* const table = new FormatTable;
    return *table;
  }
  const std::vector<const Format*>& current() const { return *current_; }

  void add(Format format) {
    const std::lock_guard lock(mutex_);
    std::vector<const Format*> list = current();
    const auto is_same = [&](const Format* other) {
      return other->extension.size() == format.extension.size() && has_extension(other->extension, format.extension);
    };
    const auto place = static_cast<std::size_t>(std::ranges::find_if(list, is_same) - list.begin());
    if (place < built_in_) fail(Errc::bad_name, "it is built in");
    list.resize(std::max(list.size(), place + 1));
    list[place] = &formats_.emplace_back(std::move(format));
    current_ = &lists_.emplace_back(std::move(list));
  }

 private:
  FormatTable() {
    for (Format& format : built_in_formats()) add(std::move(format));
    built_in_ = current().size();
  }

  ForkSafeMutex mutex_;
  std::size_t built_in_ = 0;
  std::list<Format> formats_;
  std::list<std::vector<const Format*>> lists_{1};
  std::atomic<const std::vector<const Format*>*> current_ = &lists_.front();
};

}  // namespace

const Format& detail::packed_run_format() {
  static const auto* const format =
      new Format{.extension = ".zip", .read = [](const InputFile& input) { return read_run(input, true); }};
  return *format;
}

void register_format(Format format) {
  doing("register the format", std::string(format.extension), [&] {
    const std::string& extension = format.extension;
    if (extension.size() < 2 || !extension.starts_with('.') || extension.find('/') != std::string::npos)
      fail(Errc::bad_name, "an extension is a dot and then a name");
    if (!format.read && !format.is_written()) fail(std::errc::invalid_argument, "it is neither read nor written");
    if (format.gives != Kind::directory && format.gives != Kind::value)
      fail(std::errc::invalid_argument, "it must give a directory or a value");
    FormatTable::all().add(with_checks(std::move(format)));
  });
}

const std::vector<const Format*>& formats() { return FormatTable::all().current(); }

// The longest, so that `.thermo.txt` wins over `.txt`.
const Format* find_format(std::string_view name) {
  const Format* found = nullptr;
  for (const Format* format : formats()) {
    const bool is_longer = found == nullptr || format->extension.size() > found->extension.size();
    if (is_longer && has_extension(name, format->extension)) found = format;
  }
  return found;
}

Kind kind_by_name(const DirEntry& entry) {
  const Format* format = entry.kind == Kind::file ? find_format(entry.name) : nullptr;
  return format != nullptr && format->read ? format->gives : entry.kind;
}

std::string_view stem_of(std::string_view name) {
  const Format* format = find_format(name);
  return format != nullptr ? name.substr(0, name.size() - format->extension.size()) : name;
}

void write_as(const Format& format, Pinned node, const SaveOptions& options, Sink& sink) {
  const DefaultFloats floats;
  if (!format.is_written()) fail(Errc::unsupported, "datafs reads {} files, but does not write them", format.extension);
  if (format.text) {
    write_text(table(std::move(node), {.keep = options.keep}), {*format.text, options.guard_formulas}, sink);
  } else {
    prune(node, options.keep);
    format.write(node, options, sink);
  }
}

InputFile write_to_scratch(const Format& format, Pinned node) {
  const std::string name = node.name + format.extension;
  FileSink sink(scratch_file(), false);
  write_as(format, std::move(node), {}, sink);
  sink.flush();
  return {opened_file(name, Reader(SharedFile::of(std::move(sink.file())))), Import({})};
}

}  // namespace datafs
