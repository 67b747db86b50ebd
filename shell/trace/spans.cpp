// From timestamps to spans, and to a table of them.
#include <algorithm>
#include <unordered_map>

#include "shell/trace/trace.hpp"

namespace datafs::shell {
namespace {

using Nanoseconds = std::optional<std::int64_t>;

// Of a name that repeats, as when a model sends several responses, the last counts.
Nanoseconds time_at(const TracedRequest& request, std::string_view name) {
  const auto found = std::find_if(request.stamps.rbegin(), request.stamps.rend(),
                                  [&](const auto& stamp) { return stamp.name == name; });
  return found != request.stamps.rend() ? Nanoseconds(found->nanoseconds) : std::nullopt;
}

void measure(TracedRequest& request, bool with_wait, std::vector<std::string>& faults) {
  const auto set = [&](Span span, std::string_view from, std::string_view to) {
    const Nanoseconds start = time_at(request, from);
    const Nanoseconds end = time_at(request, to);
    if (start && end && *end < *start)
      faults.push_back(fmt::format("request {}: {} is {} ns before {}", request.id, to, *start - *end, from));
    if (start && end && *end >= *start) request.span(span) = *end - *start;
  };
  const auto set_rest = [&](Span rest, Span whole, std::initializer_list<Span> parts) {
    Nanoseconds left = request.span(whole);
    for (const Span part : parts)
      left = left && request.span(part) ? Nanoseconds(*left - *request.span(part)) : std::nullopt;
    request.span(rest) = left;
  };
  bool with_receive = true;
  for (const std::string_view front_end : {"HTTP", "GRPC"}) {
    if (std::ranges::none_of(request.stamps, [&](const auto& stamp) { return stamp.name.starts_with(front_end); }))
      continue;
    const std::string receive = front_end == "HTTP" ? "HTTP_RECV" : "GRPC_WAITREAD";
    const std::string send = std::string(front_end) + "_SEND";
    request.front_end = front_end;
    with_receive = front_end == "HTTP" || with_wait;
    set(Span::request, receive + (with_receive ? "_START" : "_END"), send + "_END");
    if (with_receive) set(Span::receive, receive + "_START", receive + "_END");
    set(Span::send, send + "_START", send + "_END");
  }
  set(Span::handler, "REQUEST_START", "REQUEST_END");
  set(Span::queue, "QUEUE_START", "COMPUTE_START");
  set(Span::compute, "COMPUTE_START", "COMPUTE_END");
  set(Span::input, "COMPUTE_START", "COMPUTE_INPUT_END");
  set(Span::infer, "COMPUTE_INPUT_END", "COMPUTE_OUTPUT_START");
  set(Span::output, "COMPUTE_OUTPUT_START", "COMPUTE_END");
  if (with_receive) {
    set_rest(Span::overhead, Span::request, {Span::receive, Span::send, Span::handler});
  } else {
    set_rest(Span::overhead, Span::request, {Span::send, Span::handler});
  }
  set_rest(Span::handler_overhead, Span::handler, {Span::queue, Span::compute});
}

}  // namespace

void measure_spans(Trace& trace, bool with_wait) {
  std::unordered_multimap<std::uint64_t, TracedRequest*> children;
  std::vector<const TracedRequest*> known;
  for (TracedRequest& request : trace.requests) {
    measure(request, with_wait, trace.faults);
    if (request.parent) children.emplace(*request.parent, &request);
    if (!request.front_end.empty()) known.push_back(&request);
  }
  while (!known.empty()) {
    const TracedRequest& parent = *known.back();
    known.pop_back();
    for (auto [child, end] = children.equal_range(parent.id); child != end; ++child) {
      if (!child->second->front_end.empty()) continue;
      child->second->front_end = parent.front_end;
      known.push_back(child->second);
    }
  }
}

Table request_table(const Trace& trace) {
  std::vector<Pinned> columns;
  const auto add = [&](std::string_view name, const auto& of, const Meta::Object& meta) {
    using Element = typename decltype(of(TracedRequest()))::value_type;
    std::vector<Element> values;
    std::vector<std::size_t> rows;
    for (const TracedRequest& request : trace.requests) {
      const auto value = of(request);
      rows.push_back(value ? values.size() : Array::no_row);
      if (value) values.push_back(*value);
    }
    columns.emplace_back(Pinned::value(std::string(name), Array(std::move(values)).take(rows))).set_meta(meta);
  };
  const auto unless_empty = [](std::string_view text) { return text.empty() ? std::nullopt : std::optional(text); };
  const Meta::Object key = {{"plot", false}};
  add("id", [](const TracedRequest& r) { return std::optional(r.id); },
      {{"plot", false}, {"plot.x", "id"}, {"plot.by", "model"}});
  add(
      "parent_id", [](const TracedRequest& r) { return r.parent; }, key);
  add("request_id", [&](const TracedRequest& r) { return unless_empty(r.request_id); }, {});
  add("front_end", [&](const TracedRequest& r) { return unless_empty(r.front_end); }, {});
  add("model", [](const TracedRequest& r) { return r.model; }, {});
  add(
      "version", [](const TracedRequest& r) { return r.version; }, key);
  add("start",
      [](const TracedRequest& r) {
        return r.stamps.empty() ? Nanoseconds()
                                : std::ranges::min(r.stamps, {}, &TracedRequest::Stamp::nanoseconds).nanoseconds;
      },
      {{"plot", false}, {"unit", "ns"}});
  for (std::size_t s = 0; s < span_kinds.size(); ++s) {
    const auto microseconds = [s](const TracedRequest& r) {
      return r.spans[s] ? std::optional(static_cast<double>(*r.spans[s]) / 1000) : std::nullopt;
    };
    add(span_kinds[s].column, microseconds, {{"unit", "us"}, {"better", "min"}});
  }
  return Table::of_values(std::move(columns));
}

}  // namespace datafs::shell
