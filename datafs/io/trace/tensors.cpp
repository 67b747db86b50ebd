// Traced tensors: from their text to typed values.
#include <charconv>
#include <map>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/trace/trace.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs::detail {
namespace {

// Text elements stand in quotes, and may hold commas.
std::vector<std::string_view> elements_of(std::string_view data) {
  std::vector<std::string_view> elements;
  const bool quoted = data.size() >= 2 && data.starts_with('"') && data.ends_with('"');
  if (data.empty()) return elements;
  if (quoted) data = data.substr(1, data.size() - 2);
  const std::string_view separator = quoted ? R"(",")" : ",";
  for (std::size_t end = 0; end != std::string_view::npos;
       data.remove_prefix(std::min(data.size(), end + separator.size()))) {
    end = data.find(separator);
    elements.push_back(data.substr(0, end));
  }
  return elements;
}

template <class T>
T parsed(std::string_view text) {
  text = trimmed(text);
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> x{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x);
  if (error != std::errc() || end != text.data() + text.size())
    fail(Errc::malformed, "'{}' is not {}", text, to_string(dtype_of<T>));
  return static_cast<T>(x);
}

}  // namespace

Array tensor_elements(const Meta& tensor) {
  static const std::map<std::string, DType> types = {
      {"BOOL", DType::boolean},  {"INT8", DType::int8},    {"INT16", DType::int16},   {"INT32", DType::int32},
      {"INT64", DType::int64},   {"UINT8", DType::uint8},  {"UINT16", DType::uint16}, {"UINT32", DType::uint32},
      {"UINT64", DType::uint64}, {"FP16", DType::float32}, {"BF16", DType::float32},  {"FP32", DType::float32},
      {"FP64", DType::float64},  {"BYTES", DType::string}};
  const auto type = types.find(tensor["dtype"].as<std::string>());
  if (type == types.end()) fail(Errc::unsupported, "its type is unknown");
  const auto extents = tensor["shape"].as<std::string>();
  const auto data = tensor["data"].as<std::string>();
  Shape shape;
  for (const std::string_view extent : elements_of(extents)) shape.push_back(parsed<std::uint64_t>(extent));
  const std::vector<std::string_view> elements = elements_of(data);
  if (elements.size() != count_of(shape))
    fail(Errc::wrong_shape, "it has {} elements, and the shape {}", elements.size(), to_string(shape));
  Builder values(type->second);
  visit(type->second, [&]<class T>(std::type_identity<T>) {
    for (const std::string_view element : elements) {
      if constexpr (std::is_arithmetic_v<T>) {
        values.push(parsed<T>(element));
      } else {
        values.push_text(element);
      }
    }
  });
  return values.pin().reshaped(shape);
}

Pinned tensor_tree(const Trace& trace) {
  Pinned tree;
  for (const TracedRequest& request : trace.requests) {
    if (request.tensors.empty()) continue;
    Pinned& of_request = tree.children.emplace_back(Pinned{.name = std::to_string(request.id)});
    NameSet activity_names;
    std::map<std::string, std::pair<std::size_t, NameSet>> activities;
    for (const TracedTensor& tensor : request.tensors) {
      const auto [found, added] = activities.try_emplace(tensor.activity, of_request.children.size(), NameSet());
      if (added) activity_names.add(of_request, {.name = tensor.activity});
      found->second.second.add(of_request.children[found->second.first], Pinned::value(tensor.name, tensor.elements));
    }
  }
  return tree;
}

}  // namespace datafs::detail
