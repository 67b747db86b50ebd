// The request traces of Triton Inference Server.
#pragma once

#include <array>

#include "datafs/io/format.hpp"

namespace datafs::shell {

struct TracedTensor {
  std::string activity;
  std::string name;
  /// Its type, shape and first elements.
  std::string preview;
  /// Only if the elements were asked for.
  Array elements;
};

/// In the order of `span_kinds`.
enum class Span : std::uint8_t {
  request,
  receive,
  send,
  overhead,
  handler,
  handler_overhead,
  queue,
  compute,
  input,
  infer,
  output
};

struct SpanKind {
  std::string_view column;
  std::string_view label;
  std::size_t depth;
};

inline constexpr std::array<SpanKind, 11> span_kinds = {{{"request", "infer request", 0},
                                                         {"receive", "Receive", 1},
                                                         {"send", "Send", 1},
                                                         {"overhead", "Overhead", 1},
                                                         {"handler", "Handler", 1},
                                                         {"handler_overhead", "Overhead", 2},
                                                         {"queue", "Queue", 2},
                                                         {"compute", "Compute", 2},
                                                         {"input", "Input", 3},
                                                         {"infer", "Infer", 3},
                                                         {"output", "Output", 3}}};

struct TracedRequest {
  struct Stamp {
    std::string_view name;  // in its trace's `names`
    std::int64_t nanoseconds;
  };

  std::optional<std::int64_t>& span(Span which) { return spans.at(static_cast<std::size_t>(which)); }

  std::uint64_t id = 0;
  std::optional<std::uint64_t> parent;
  std::optional<std::string> model;
  std::optional<std::int64_t> version;
  std::string request_id;
  std::vector<Stamp> stamps;
  std::vector<TracedTensor> tensors;
  /// "HTTP" or "GRPC", its own or else its parent's; empty if the server was called in-process.
  std::string_view front_end;
  std::array<std::optional<std::int64_t>, span_kinds.size()> spans;
};

struct Trace {
  std::string label;
  /// In order of their first records.
  std::vector<TracedRequest> requests;
  /// Spans that end before they start, which are left out.
  std::vector<std::string> faults;
  std::shared_ptr<const void> names;
};

struct TraceOptions {
  bool keep_elements = false;
  /// Whether a gRPC request includes the server's wait for it, which is idle time.
  bool with_wait = false;
};

/// A record's "tensor".
struct TensorText {
  std::string dtype;
  std::string shape;
  std::string data;
  /// What stands around each element of BYTES.
  std::string_view quote = "\"";
};

/// Holds one record at a time. Warns of a file that is not closed, and reads it as far as it is whole.
Trace read_trace(const InputFile& file, const TraceOptions& options);
/// Fills in front ends, spans and faults.
///
/// With `with_wait`, a gRPC request starts at `GRPC_WAITREAD_START`, as in Triton's script before 2024.
void measure_spans(Trace& trace, bool with_wait);
/// Throws if they do not fit its type and shape.
Array tensor_elements(const TensorText& tensor);
/// Its type, shape and first elements.
std::string tensor_preview(const TensorText& tensor);

/// With the labels of Triton's trace_summary.py.
std::string summary_text(const Trace& trace);
std::string timeline_text(const TracedRequest& request);
/// Of the first request with tensors to each model that was called directly.
std::string data_flow_text(const Trace& trace);

/// A row for each request, with its spans in microseconds.
Table request_table(const Trace& trace);
/// A directory for each request that has tensors, and in it one for each activity.
///
/// Triton writes `UINT8`, `INT8` and `BYTES` as raw bytes, and no elements of `FP16`. A tensor that does not fit its
/// type is kept as text.
Pinned tensor_tree(const Trace& trace);

}  // namespace datafs::shell
