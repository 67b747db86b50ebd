#include <set>
#include <unordered_map>

#include "shell/trace/trace.hpp"

namespace datafs::shell {
namespace {

// Cuts a JSON list of objects into the objects, without holding more than one.
//
// Triton writes a tensor's data without escapes, so a record may be no JSON. Where it has Triton's own layout, the
// data is taken out as it stands, up to the keys that follow it.
class RecordSplitter {
 public:
  using Use = std::function<void(std::string_view json, std::optional<std::string> raw_data)>;
  explicit RecordSplitter(Use use) : use_(std::move(use)) {}

  void add(std::string_view bytes) {
    for (const char c : bytes) {
      line_ += c == '\n' ? 1 : 0;
      if (depth_ == 0) {
        between_records(c);
      } else if (in_raw_) {
        within_raw_data(c);
      } else {
        within_record(c);
      }
    }
  }
  bool has_begun() const { return begun_; }
  bool is_open() const { return in_list_; }
  bool is_within_record() const { return depth_ != 0; }

 private:
  bool has_only_name_so_far() const {
    constexpr std::string_view start = R"("tensor":{"name":")";
    const std::size_t at = record_.rfind(start);
    return at != std::string::npos && record_.find(R"(",")", at + start.size()) == record_.rfind(R"(",")");
  }

  void between_records(char c) {
    if (c == '{' && in_list_) {
      first_line_ = line_;
      within_record(c);
    } else if (c == (in_list_ ? ']' : '[')) {
      in_list_ = !in_list_;
      begun_ = true;
    } else if (std::string_view(in_list_ ? " \t\r\n," : " \t\r\n\xEF\xBB\xBF").find(c) == std::string_view::npos &&
               (c != '\0' || !begun_)) {
      fail(Errc::malformed, "line {}: a trace is a JSON list of objects, in UTF-8", line_);
    }
  }

  void within_raw_data(char c) {
    constexpr std::size_t longest_ending = 1000;
    std::string& raw = *raw_ += c;
    if (!raw.ends_with(R"("})")) return;
    const std::size_t from = raw.size() - std::min(raw.size(), longest_ending);
    const std::string_view last = std::string_view(raw).substr(from);
    const std::size_t shape = last.rfind(R"(","shape":")");
    const std::size_t dtype = last.rfind(R"(","dtype":")");
    if (shape == std::string_view::npos || dtype == std::string_view::npos) return;
    const std::string ending(last.substr(std::min(shape, dtype)));
    raw.resize(raw.size() - ending.size());
    in_raw_ = false;
    add(ending);
  }

  void within_record(char c) {
    record_ += c;
    if (in_text_) {
      in_text_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
      return;
    }
    in_text_ = c == '"';
    in_raw_ = in_text_ && depth_ == 2 && record_.ends_with(R"(","data":")") && has_only_name_so_far();
    if (in_raw_) raw_.emplace();
    depth_ += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (depth_ != 0) return;
    try {
      use_(record_, std::exchange(raw_, std::nullopt));
    } catch (const Error& error) {
      throw Error(error.code(), "", "", fmt::format("the record on line {}: {}", first_line_, error.reason()));
    }
    record_.clear();
  }

  Use use_;
  std::optional<std::string> raw_;
  bool in_raw_ = false;
  std::string record_;
  std::size_t line_ = 1;
  std::size_t first_line_ = 1;
  std::int64_t depth_ = 0;
  bool begun_ = false;
  bool in_list_ = false;
  bool in_text_ = false;
  bool escaped_ = false;
};

template <class T>
T member(const Meta& object, std::string_view key) try {
  return object[key].as<T>();
} catch (const Error&) {
  fail(Errc::malformed, R"("{}" is missing, or is not {})", key,
       std::is_same_v<T, std::string> ? "text" : "a whole number in range");
}

class TraceReader {
 public:
  TraceReader(Trace& trace, bool keep_elements, const InputFile& file)
      : trace_(trace), keep_elements_(keep_elements), file_(file) {
    trace.names = names_;
  }

  void add(const Meta& record, std::optional<std::string> raw_data) {
    const auto id = member<std::uint64_t>(record, "id");
    const auto [found, added] = positions_.try_emplace(id, trace_.requests.size());
    TracedRequest& request = added ? trace_.requests.emplace_back(TracedRequest{id}) : trace_.requests[found->second];
    if (record.contains("model_name")) {
      const auto model = member<std::string>(record, "model_name");
      if (request.model.value_or(model) != model)
        fail(Errc::malformed, "request {} is to both '{}' and '{}'; the traces of two servers need two files", id,
             *request.model, model);
      request.model = model;
    }
    if (record.contains("model_version")) request.version = member<std::int64_t>(record, "model_version");
    if (record.contains("parent_id")) request.parent = member<std::uint64_t>(record, "parent_id");
    if (record.contains("request_id")) request.request_id = member<std::string>(record, "request_id");
    for (const Meta& stamp : record["timestamps"].list()) {
      const auto time = member<std::int64_t>(stamp, "ns");
      if (time < 0 || time > std::int64_t{1} << 61) fail(Errc::malformed, "{} is no time in nanoseconds", time);
      request.stamps.push_back({*names_->insert(member<std::string>(stamp, "name")).first, time});
    }
    if (record.contains("tensor")) request.tensors.push_back(tensor_of(record, std::move(raw_data), id));
  }

 private:
  TracedTensor tensor_of(const Meta& record, std::optional<std::string> raw_data, std::uint64_t id) const {
    Meta tensor = record["tensor"];
    TensorText text{member<std::string>(tensor, "dtype"), member<std::string>(tensor, "shape"),
                    member<std::string>(tensor, "data")};
    if (raw_data) {
      text.data = std::move(*raw_data);
      text.quote = R"(\")";
    }
    TracedTensor traced{member<std::string>(record, "activity"), member<std::string>(tensor, "name"),
                        tensor_preview(text)};
    if (traced.activity.starts_with("TENSOR_")) traced.activity.erase(0, traced.activity.find('_') + 1);
    try {
      if (keep_elements_) traced.elements = tensor_elements(text);
    } catch (const Error& error) {
      file_.warn(fmt::format("{}: the tensor '{}' of request {} is kept as text: {}", trace_.label, traced.name, id,
                             error.reason()));
      tensor.set("data", is_utf8(text.data) ? text.data : printable(text.data));
      traced.elements = to_json(tensor);
    }
    return traced;
  }

  Trace& trace_;
  bool keep_elements_;
  const InputFile& file_;
  std::unordered_map<std::uint64_t, std::size_t> positions_;
  std::shared_ptr<std::set<std::string>> names_ = std::make_shared<std::set<std::string>>();
};

}  // namespace

Trace read_trace(const InputFile& file, const TraceOptions& options) {
  constexpr std::uint64_t piece = 1 << 20;
  Trace trace{file.name()};
  TraceReader reader(trace, options.keep_elements, file);
  RecordSplitter records([&](std::string_view json, std::optional<std::string> raw_data) {
    reader.add(parse_json(json), std::move(raw_data));
  });
  for (std::uint64_t at = 0; at < file.size(); at += piece)
    records.add(file.read(at, std::min(piece, file.size() - at)));
  if (!records.has_begun()) file.warn(fmt::format("{} is empty", trace.label));
  if (records.is_open())
    file.warn(fmt::format("{} is not closed yet{}", trace.label,
                          records.is_within_record() ? "; its last record is not whole, and is left out" : ""));
  std::size_t unnamed = 0;
  for (const TracedRequest& request : trace.requests) unnamed += request.model ? 0 : 1;
  if (unnamed != 0)
    file.warn(fmt::format("{}: no record names the model of {} of its {} requests", trace.label, unnamed,
                          trace.requests.size()));
  measure_spans(trace, options.with_wait);
  return trace;
}

}  // namespace datafs::shell
