// Traced tensors: from their text to typed values.
#include <charconv>
#include <map>

#include "shell/trace/trace.hpp"

namespace datafs::shell {
namespace {

// Text elements stand in quotes, and may hold commas.
std::vector<std::string_view> elements_of(std::string_view data, std::string_view quote = "\"") {
  std::vector<std::string_view> elements;
  const bool quoted = data.size() >= 2 * quote.size() && data.starts_with(quote) && data.ends_with(quote);
  if (data.empty()) return elements;
  if (quoted) data = data.substr(quote.size(), data.size() - 2 * quote.size());
  const std::string separator = quoted ? fmt::format("{0},{0}", quote) : ",";
  for (std::size_t end = 0; end != std::string_view::npos;
       data.remove_prefix(std::min(data.size(), end + separator.size()))) {
    end = data.find(separator);
    elements.push_back(data.substr(0, end));
  }
  return elements;
}

template <class T>
T parsed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> x{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), x);
  if (error != std::errc() || end != text.data() + text.size())
    fail(Errc::malformed, "'{}' is not {}", text, to_string(dtype_of<T>));
  return static_cast<T>(x);
}

Shape shape_of(const TensorText& tensor) {
  Shape shape;
  for (const std::string_view extent : elements_of(tensor.shape)) shape.push_back(parsed<std::uint64_t>(extent));
  return shape;
}

bool has_elements(const Shape& shape, std::size_t count) {
  double product = 1;  // which cannot wrap
  for (const std::size_t extent : shape) product *= static_cast<double>(extent);
  return product == static_cast<double>(count);
}

// Triton prints an 8-bit integer as a character. Nothing if the data is not one byte for each element, between commas.
std::optional<std::string> raw_bytes(const TensorText& tensor) try {
  if (tensor.dtype != "UINT8" && tensor.dtype != "INT8") return std::nullopt;
  if (tensor.data.size() % 2 == 0 || !has_elements(shape_of(tensor), tensor.data.size() / 2 + 1)) return std::nullopt;
  std::string bytes;
  for (std::size_t i = 0; i < tensor.data.size(); i += 2) {
    if (i != 0 && tensor.data[i - 1] != ',') return std::nullopt;
    bytes += tensor.data[i];
  }
  return bytes;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::string tensor_preview(const TensorText& tensor) {
  constexpr std::size_t longest = 60;
  std::string data = tensor.data.substr(0, 4 * longest);
  if (const auto bytes = raw_bytes(tensor)) {
    data.clear();
    for (const char byte : bytes->substr(0, longest)) {
      const int number =
          tensor.dtype == "INT8" ? int{static_cast<std::int8_t>(byte)} : int{static_cast<std::uint8_t>(byte)};
      data += fmt::format("{}{}", data.empty() ? "" : ",", number);
    }
  }
  for (std::size_t at = 0; (at = data.find(tensor.quote, at)) != std::string::npos; ++at)
    data.replace(at, tensor.quote.size(), "\"");
  if (data.size() > longest) data = data.substr(0, std::min(data.rfind(',', longest), longest)) + ",…";
  return fmt::format("{} ({}) [{}]", tensor.dtype, tensor.shape, data);
}

Array tensor_elements(const TensorText& tensor) {
  static const std::map<std::string, DType> types = {
      {"BOOL", DType::boolean},  {"INT8", DType::int8},    {"INT16", DType::int16},   {"INT32", DType::int32},
      {"INT64", DType::int64},   {"UINT8", DType::uint8},  {"UINT16", DType::uint16}, {"UINT32", DType::uint32},
      {"UINT64", DType::uint64}, {"FP16", DType::float32}, {"BF16", DType::float32},  {"FP32", DType::float32},
      {"FP64", DType::float64},  {"BYTES", DType::string}};
  const auto type = types.find(tensor.dtype);
  if (type == types.end()) fail(Errc::unsupported, "its type is unknown");
  const Shape shape = shape_of(tensor);
  if (auto bytes = raw_bytes(tensor)) {
    const auto owner = std::make_shared<const std::string>(std::move(*bytes));
    return Array::adopt(type->second, shape, owner->data(), owner);
  }
  const std::vector<std::string_view> elements = elements_of(tensor.data, tensor.quote);
  if (elements.empty() && !has_elements(shape, 0)) fail(Errc::malformed, "Triton has written none of its elements");
  if (!has_elements(shape, elements.size()))
    fail(Errc::wrong_shape, "it has {} elements, and the shape {}", elements.size(), to_string(shape));
  return visit(type->second, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::vector<T> numbers(elements.size());
      std::transform(elements.begin(), elements.end(), numbers.begin(), parsed<T>);
      return Array(std::move(numbers)).reshaped(shape);
    } else {
      return Array(elements).reshaped(shape);
    }
  });
}

Pinned tensor_tree(const Trace& trace) {
  Pinned tree;
  for (const TracedRequest& request : trace.requests) {
    if (request.tensors.empty()) continue;
    std::vector<Pinned> activities;
    std::map<std::string, std::size_t> positions;
    for (const TracedTensor& tensor : request.tensors) {
      const auto [found, added] = positions.try_emplace(tensor.activity, activities.size());
      if (added) activities.push_back({.name = tensor.activity});
      activities[found->second].children.push_back(Pinned::value(tensor.name, tensor.elements));
    }
    for (Pinned& activity : activities) activity.children = directory_of(std::move(activity.children)).children;
    tree.children.emplace_back(directory_of(std::move(activities))).name = std::to_string(request.id);
  }
  return tree;
}

}  // namespace datafs::shell
