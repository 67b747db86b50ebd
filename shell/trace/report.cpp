// A trace as text for people.
#include <algorithm>
#include <map>
#include <set>

#include "datafs/store/limits.hpp"
#include "shell/trace/trace.hpp"

namespace datafs::shell {
namespace {

__extension__ using Wide = __int128;

std::string model_of(const TracedRequest& request) {
  return (request.model ? printable(*request.model) : "an unnamed model") +
         (request.version ? fmt::format(" ({})", *request.version) : "");
}

std::string microseconds(double nanoseconds, std::size_t count = 1) {
  const std::string text = fmt::format("{}", nanoseconds / (static_cast<double>(count) * 1000));
  return text + (text.find_first_of(".e") == std::string::npos ? ".0us" : "us");
}

std::string group_text(const std::vector<const TracedRequest*>& requests) {
  const std::string_view front_end = requests.front()->front_end;
  std::string text = fmt::format("Summary for {}: trace count = {}\n", model_of(*requests.front()), requests.size());
  const std::size_t heading = text.size();
  for (std::size_t s = 0; s < span_kinds.size(); ++s) {
    const auto span = static_cast<Span>(s);
    if (span == Span::handler && text.size() != heading) text += '\n';
    Wide sum = 0;
    std::size_t count = 0;
    for (const TracedRequest* request : requests) {
      sum += request->spans[s].value_or(0);
      count += request->spans[s] ? 1 : 0;
    }
    if (count == 0) continue;
    const std::string prefix =
        span == Span::request ? std::string(front_end) + ' ' : std::string(span_kinds[s].depth, '\t');
    const std::string_view label = span == Span::receive && front_end == "GRPC" ? "Wait/Read" : span_kinds[s].label;
    text += fmt::format("{}{} (avg): {}\n", prefix, label, microseconds(static_cast<double>(sum), count));
  }
  return text;
}

using Children = std::multimap<std::uint64_t, const TracedRequest*>;

// Nothing if neither it nor any below it has a tensor.
std::string flow_text(const TracedRequest& request, const Children& children, std::size_t depth) {
  const std::string indent(depth, '\t');
  std::string text;
  for (const TracedTensor& tensor : request.tensors)
    text += fmt::format("{}\t{}\n", indent,
                        printable(fmt::format("{} {}: {}", tensor.activity, tensor.name, tensor.preview)));
  for (auto [child, end] = children.equal_range(request.id); child != end && depth < limits::depth; ++child)
    text += flow_text(*child->second, children, depth + 1);
  return text.empty() ? text : fmt::format("{}{}, request {}\n{}", indent, model_of(request), request.id, text);
}

}  // namespace

std::string summary_text(const Trace& trace) {
  std::string text;
  for (const std::string_view front_end : {"HTTP", "GRPC", ""}) {
    std::map<std::string, std::size_t> positions;
    std::vector<std::vector<const TracedRequest*>> groups;
    for (const TracedRequest& request : trace.requests) {
      if (request.front_end != front_end) continue;
      const auto [found, added] = positions.try_emplace(model_of(request), groups.size());
      (added ? groups.emplace_back() : groups[found->second]).push_back(&request);
    }
    for (const auto& group : groups) text += group_text(group);
  }
  return text;
}

std::string timeline_text(const TracedRequest& request) {
  std::string text = fmt::format("{}:\n\tid: {}\n", model_of(request), request.id);
  if (request.parent) text += fmt::format("\tparent id: {}\n", *request.parent);
  std::vector<TracedRequest::Stamp> stamps = request.stamps;
  std::ranges::stable_sort(stamps, {}, &TracedRequest::Stamp::nanoseconds);
  for (std::size_t i = 0; i < stamps.size(); ++i) {
    if (i != 0)
      text +=
          fmt::format("\t\t{}\n", microseconds(static_cast<double>(stamps[i].nanoseconds - stamps[i - 1].nanoseconds)));
    text += fmt::format("\t{}\n", printable(stamps[i].name));
  }
  return text;
}

std::string data_flow_text(const Trace& trace) {
  Children children;
  std::set<std::uint64_t> ids;
  for (const TracedRequest& request : trace.requests) {
    ids.insert(request.id);
    if (request.parent) children.emplace(*request.parent, &request);
  }
  std::set<std::string> shown;
  std::string text;
  for (const TracedRequest& request : trace.requests) {
    if ((request.parent && ids.contains(*request.parent)) || shown.contains(model_of(request))) continue;
    const std::string flow = flow_text(request, children, 1);
    if (!flow.empty()) shown.insert(model_of(request));
    text += flow;
  }
  return text.empty() ? text : "Data Flow:\n" + text;
}

}  // namespace datafs::shell
