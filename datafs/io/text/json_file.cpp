#include "datafs/io/text/json_file.hpp"

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/explain.hpp"
#include "datafs/io/text/json_column.hpp"
#include "datafs/io/text/json_rows.hpp"
#include "datafs/io/text/read.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

[[noreturn]] void refuse_json(const TextContext& context, const NotJson& error) {
  const std::string_view rest(error.at, context.text.data() + context.text.size());
  if (rest.empty()) context.refuse(error.at, "the JSON is cut short");
  context.refuse(error.at, "it is not JSON: {} should come in place of '{}'", error.expected,
                 abridged(rest.substr(0, std::min<std::size_t>(rest.find_first_of("\r\n"), 200)), 40));
}

struct SkippedLines {
  std::size_t count = 0;
  std::string_view first;
  NotJson why{};
};

SkippedLines add_lines(JsonRows& rows, std::string_view text) {
  SkippedLines skipped;
  const bool has_line_feeds = text.find('\n') != std::string_view::npos;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(has_line_feeds ? '\n' : '\r'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    JsonScanner scanner(line);
    try {
      while (!scanner.done()) rows.add(scanner);
    } catch (const NotJson& error) {
      rows.abandon();
      if (skipped.count++ == 0) skipped = {1, line, error};
    }
  }
  return skipped;
}

Pinned lines_as_directory(const TextContext& context) {
  constexpr std::size_t part_size = std::size_t{1} << 20;
  std::vector<std::string_view> texts;
  for (std::string_view rest = context.text; !rest.empty(); rest.remove_prefix(texts.back().size()))
    texts.push_back(rest.substr(0, std::min(rest.find('\n', part_size), rest.size() - 1) + 1));
  std::vector<JsonRows> parts(texts.size());
  std::vector<SkippedLines> skipped(texts.size());
  parallel_for(texts.size(), [&](std::size_t p) { skipped[p] = add_lines(parts[p], texts[p]); });

  std::size_t rows = 0;
  SkippedLines all;
  for (std::size_t p = 0; p < parts.size(); ++p) {
    rows += parts[p].rows();
    all = {all.count + skipped[p].count, all.count != 0 ? all.first : skipped[p].first,
           all.count != 0 ? all.why : skipped[p].why};
  }
  if (all.count != 0 && rows == 0) refuse_json(context, all.why);
  if (all.count != 0) {
    const bool is_last =
        context.text.find_first_not_of(" \t\r\n", static_cast<std::size_t>(all.first.end() - context.text.begin())) ==
        std::string_view::npos;
    context.warn(all.first.data(), "{}, and is dropped: '{}'{}",
                 is_last && trimmed(all.first).starts_with('{') ? "the last line is cut short" : "it is no JSON object",
                 abridged(all.first, 40),
                 all.count > 1 ? fmt::format(", and so are {} more lines", all.count - 1) : "");
  }
  return JsonRows::directory(context, parts);
}

// Objects become directories, arrays of objects tables, and the rest values.
class Document {
 public:
  explicit Document(const TextContext& context) : context_(context) {}

  Pinned node(std::string name, std::string_view text) const {
    Pinned made = text.starts_with('{')   ? object(name, text)
                  : text.starts_with('[') ? array(name, text)
                                          : value(name, {&text, 1});
    if (text.find_first_of("{[") != 0) made.array = made.array.reshaped({});
    made.name = std::move(name);
    return made;
  }

 private:
  Pinned value(const std::string& name, std::span<const std::string_view> cells) const {
    const JsonColumn column = json_column(cells);
    warn_of_odd_value(context_, name, column.odd);
    return Pinned::value(name, column.array);
  }

  Pinned object(const std::string& name, std::string_view text) const {
    std::vector<std::string> keys;
    std::vector<std::string_view> members;
    std::unordered_map<std::string, std::size_t> places;
    bool is_numbered = true;  // as pandas writes a column
    JsonScanner scanner(text);
    scanner.object([&](std::string_view key) {
      const auto [place, is_new] = places.try_emplace(unescaped(key), keys.size());
      if (!is_new) context_.warn(key.data(), "{} occurs twice, and the last one counts", abridged(key, 60));
      if (is_new) keys.push_back(place->first);
      members.resize(keys.size());
      members[place->second] = scanner.value();
      is_numbered =
          is_numbered && place->first == std::to_string(place->second) && members.back().find_first_of("{[") != 0;
    });
    if (is_numbered && !members.empty()) return value(name, members);
    const bool is_split =
        places.contains("columns") && places.contains("data") && keys.size() == 2 + places.count("index");
    if (auto columns = is_split ? split_table(members[places["columns"]], members[places["data"]]) : std::nullopt) {
      if (places.contains("index")) columns->insert(columns->begin(), node("index", members[places["index"]]));
      return directory_of(std::move(*columns));
    }
    std::vector<Pinned> children;
    children.reserve(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) children.push_back(node(keys[i], members[i]));
    return directory_of(std::move(children));
  }

  static std::vector<std::string_view> elements_of(std::string_view text) {
    std::vector<std::string_view> elements;
    if (JsonScanner scanner(text); text.starts_with('[')) scanner.array([&] { elements.push_back(scanner.value()); });
    return elements;
  }

  // A list of names and a list of rows, as pandas and Weights & Biases write a table.
  std::optional<std::vector<Pinned>> split_table(std::string_view header, std::string_view data) const {
    const std::vector<std::string_view> names = elements_of(header);
    if (names.empty()) return std::nullopt;
    std::vector<std::vector<std::string_view>> cells(names.size());
    for (const std::string_view row : elements_of(data)) {
      const std::vector<std::string_view> own = elements_of(row);
      if (own.size() != names.size()) return std::nullopt;
      for (std::size_t c = 0; c < own.size(); ++c) cells[c].push_back(own[c]);
    }
    if (cells.front().empty()) return std::nullopt;
    std::vector<Pinned> columns;
    for (std::size_t c = 0; c < names.size(); ++c)
      columns.push_back(value(names[c].starts_with('"') ? unescaped(names[c]) : std::string(names[c]), cells[c]));
    return columns;
  }

  Pinned array(const std::string& name, std::string_view text) const {
    const std::vector<std::string_view> elements = elements_of(text);
    if (elements.empty() ||
        !std::ranges::all_of(elements, [](std::string_view element) { return element.starts_with('{'); }))
      return value(name, elements);
    JsonRows rows;
    for (const std::string_view element : elements) {
      JsonScanner one(element);
      rows.add(one);
    }
    return JsonRows::directory(context_, {&rows, 1});
  }

  const TextContext& context_;
};

bool is_one_line(std::string_view text) { return text.find_first_of("\r\n") == std::string_view::npos; }

Pinned read_document(const TextContext& context, bool is_always_rows) try {
  JsonScanner scanner(context.text);
  if (scanner.done()) return {};
  const std::string_view first = scanner.value();
  if (first.starts_with('{') && (is_always_rows || !scanner.done())) {
    if (is_one_line(first)) return lines_as_directory(context);
    JsonRows rows;
    for (scanner = JsonScanner(context.text); !scanner.done();) rows.add(scanner);
    return JsonRows::directory(context, {&rows, 1});
  }
  if (!scanner.done()) throw NotJson{scanner.at(), "the end"};
  Pinned top = Document(context).node("value", first);
  if (top.is_directory()) return top;
  return top.array.rows() == 0 ? Pinned() : directory_of({std::move(top)});
} catch (const NotJson& error) {
  refuse_json(context, error);
}

Pinned explained(Pinned dir, const Import& import, const char* kind) {
  if (import.explain) {
    const Table all = table(dir);
    std::vector<Pinned> columns;
    for (std::size_t c = 0; c < all.columns(); ++c) columns.push_back(all.source(c));
    explain_columns(import, {fmt::format("read as: {}", kind), fmt::format("rows: {}", all.rows())}, columns);
  }
  return dir;
}

}  // namespace

Pinned read_json(const InputFile& file) {
  const std::string label = file.name();
  Import whole = file.import();
  whole.following = false;  // a document need not end its last line
  const DecodedText text = decode_text({file.file()->open().all()}, label, whole);
  return explained(read_document({text.bytes.view(), label, whole}, false), whole, "JSON");
}

Pinned read_json_lines(const InputFile& file) {
  return read_lines(file, [](const DecodedText& text, const std::string& label, const Import& import) {
    const TextContext context{text.bytes.view(), label, import};
    std::string_view rest = context.text;
    const std::string_view first_line = trimmed(take_line(rest));
    const bool spans_lines = first_line == "{" || first_line == "[" || first_line.starts_with("[{");
    return explained(spans_lines ? read_document(context, true) : lines_as_directory(context), import, "JSON Lines");
  });
}

bool starts_as_json(std::string_view start) {
  JsonScanner scanner(start);
  if (scanner.peek() == '[') scanner = JsonScanner({scanner.at() + 1, start.end()});
  if (scanner.peek() != '{') return false;
  return JsonScanner({scanner.at() + 1, start.end()}).peek() == '"';
}

}  // namespace datafs::detail
