// Text is decoded, cut into blocks by its dialect or by the general rules, and those are read and stacked.
#include "datafs/io/text/read.hpp"

#include <algorithm>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/io/npy/assemble.hpp"
#include "datafs/io/text/check.hpp"
#include "datafs/io/text/column.hpp"
#include "datafs/io/text/cutter.hpp"
#include "datafs/io/text/explain.hpp"
#include "datafs/io/text/reading.hpp"
#include "datafs/io/text/stacking.hpp"

namespace datafs::detail {
namespace {

FirstHeading heading_for(const TextContext& context, const TextModel& model) {
  if (!model.headless) {
    std::unordered_map<std::string_view, DType> types;
    for (const TextColumn& column : model.columns) {
      if (column.dtype) types.emplace(column.name, *column.dtype);
    }
    FirstHeading first = find_heading(context, context.text, context.options().separator);
    for (TextColumn& column : first.heading.columns) {
      if (const auto known = types.find(column.name); known != types.end()) column.dtype = known->second;
    }
    return first;
  }
  const bool has_text =
      std::ranges::any_of(model.columns, [](const TextColumn& column) { return column.dtype == DType::string; });
  // Among numbers, spaces will do for tabs, as `echo 1 2` gives them.
  const bool spaces = !has_text && context.text.find('\t') == std::string_view::npos;
  const char separator = model.style == TextStyle::csv ? ',' : spaces ? ' ' : '\t';
  Heading heading{.separator = separator,
                  .width = model.width,
                  .header = words_of(model.header, separator),
                  .columns = model.columns};
  for (const TextColumn& column : model.columns)
    heading.holds_values.insert(heading.holds_values.end(), count_of(column.cell), column.dtype != DType::string);
  return {.heading = heading, .body = context.text};
}

void warn_of_strays(const TextContext& context, const Cut& cut) {
  if (cut.strays == 0) return;
  context.warn(cut.first_strays[0].data(), "'{}' is no row, and is skipped{}", abridged(cut.first_strays[0], 60),
               cut.strays > 1 ? fmt::format(", as are {} more lines", cut.strays - 1) : "");
}

// A column that nobody had asked for when the text was read.
class UnreadColumn final : public Source {
 public:
  UnreadColumn(DecodedText text, std::shared_ptr<const Cut> cut, std::string label, Import import, std::string name)
      : text_(std::move(text)),
        cut_(std::move(cut)),
        label_(std::move(label)),
        import_(std::move(import)),
        name_(std::move(name)) {}

  Outline outline() const override { return {elements().dtype(), elements().shape()}; }
  std::vector<RowRange> missing_rows() const override { return elements().missing_rows(); }
  Array elements() const override {
    if (const std::lock_guard lock(mutex_); array_) return *array_;
    const DefaultFloats floats;
    const TextContext context{text_.bytes.view(), label_, import_, text_.is_mapped};
    const auto is_this = [&](const std::string& name) { return name == name_; };
    const std::vector<Pinned> columns =
        doing("read", label_, [&] { return stack_blocks(context, *cut_, is_this, false); });
    const std::lock_guard lock(mutex_);
    return array_.emplace(std::ranges::find(columns, name_, &Pinned::name)->elements());
  }

 private:
  DecodedText text_;
  std::shared_ptr<const Cut> cut_;
  std::string label_;
  Import import_;
  std::string name_;
  mutable ForkSafeMutex mutex_;
  mutable std::optional<Array> array_;
};

Pinned read_decoded(const DecodedText& text, const std::string& label, const Import& import) {
  // A smaller text is soon read whole, and then gives all its warnings.
  constexpr std::size_t worth_leaving_out = std::size_t{16} << 20;
  const TextContext context{text.bytes.view(), label, import, text.is_mapped};
  TextReading reading = choose_reading(context, context.text.size() >= worth_leaving_out ? import.wanted : nullptr);
  const Cut& cut = *reading.cut;
  std::vector<Pinned>& columns = reading.columns;
  warn_of_strays(context, cut);
  if (import.explain) explain_text(context, cut, columns);
  for (Pinned& column : columns) {
    if (column.kind == Kind::none)
      column.source = std::make_shared<UnreadColumn>(text, reading.cut, label, import, column.name);
  }
  Pinned dir = directory_of_columns(columns);
  Meta meta;
  if (!cut.preamble.empty()) meta.set("preamble", cut.preamble);
  if (!cut.comments.empty()) meta.set("comments", cut.comments);
  if (!meta.empty()) dir.set_meta(std::move(meta));
  return dir;
}

}  // namespace

Table parse_text(const Bytes& bytes, const std::string& label, const Import& import, const TextModel& model) {
  const DefaultFloats floats;
  const DecodedText text = decode_text({bytes}, label, import);
  const TextContext context{text.bytes.view(), label, import};
  const FirstHeading first = heading_for(context, model);
  const Cut cut = cut_generally(context, first, true);
  check_lines(context, first, cut);
  return Table::of_values(stack_blocks(context, cut, nullptr, true));
}

Pinned read_lines(const InputFile& file, const LinesReader& read) {
  const std::string label = file.name();
  const std::size_t rows = file.options().text.first_rows;
  constexpr std::size_t growth = 16;
  for (std::size_t size = std::size_t{1} << 20; rows != 0 && size < file.size(); size *= growth) {
    std::vector<std::string> warnings;
    LoadOptions options = file.options();
    options.warn = [&](const std::string& warning) { warnings.push_back(warning); };
    Import import(options);
    import.is_start = true;
    const Bytes start = file.file()->head(size);
    Pinned dir =
        read(decode_text({start.slice(0, start.view().find_last_of("\r\n") + 1)}, label, import), label, import);
    if (table(dir).rows() <= rows) continue;
    for (const std::string& warning : warnings) file.warn(warning);
    return dir;
  }
  const Reader reader = file.file()->open().detached(file.import().wanted != nullptr);
  return read(decode_text({reader.all(), reader.is_mapped()}, label, file.import()), label, file.import());
}

Pinned read_text(const InputFile& file) { return read_lines(file, read_decoded); }

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

Array parse_words(const std::vector<std::string>& words, std::optional<DType> dtype) {
  if (dtype == DType::string) return words;
  std::vector<TextField> fields;
  fields.reserve(words.size());
  for (const std::string& word : words) fields.push_back({word});
  const Import quiet({.text = {.decimal = '.', .guard_formulas = false}, .warn = [](const std::string&) {}});
  const std::string label;
  const TextContext context{{}, label, quiet};
  const Heading heading{.separator = '\t'};
  // Commas in a typed word are more likely a list than thousands.
  const bool commas =
      std::ranges::any_of(words, [](const std::string& word) { return word.find(',') != std::string::npos; });
  return commas && !dtype ? Array(words) : FieldReader(context, heading).read(fields, {.dtype = dtype}).array;
}

}  // namespace datafs
