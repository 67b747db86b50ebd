#include "datafs/table/kernel_arguments.hpp"

#include <algorithm>
#include <charconv>

namespace datafs {

using namespace detail;

namespace {

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Words and single marks, without comments.
std::vector<std::string_view> tokens_of_source(std::string_view source) {
  std::vector<std::string_view> tokens;
  while (!source.empty()) {
    std::size_t length = 1;
    if (source.starts_with("//") || source.starts_with("/*")) {
      const std::string_view end = source[1] == '/' ? "\n" : "*/";
      length = std::min(source.find(end, 2), source.size() - end.size()) + end.size();
    } else if (std::isspace(static_cast<unsigned char>(source.front())) == 0) {
      while (is_word_character(source.front()) && length < source.size() && is_word_character(source[length])) ++length;
      tokens.push_back(source.substr(0, length));
    }
    source.remove_prefix(length);
  }
  return tokens;
}

}  // namespace

std::size_t Range::items() const {
  std::size_t count = 1;
  for (const std::size_t extent : extents) {
    if (__builtin_mul_overflow(count, extent, &count)) fail(Errc::too_large, "the range has too many work items");
  }
  return count;
}

KernelArgument::KernelArgument(std::string name, DType dtype, Passing passing)
    : name(std::move(name)), dtype(dtype), passing(passing) {
  constexpr std::string_view shape = "shape";
  std::string text = this->name;
  for (std::size_t at = 1; (at = text.find("__", at)) != std::string::npos;) text.replace(at, 2, "/");
  path = text;
  const std::string last = path.filename();
  if (passing != Passing::by_value || last == text || !last.starts_with(shape)) return;
  std::size_t number = 0;
  const char* const end = last.data() + last.size();
  if (const auto parsed = std::from_chars(last.data() + shape.size(), end, number);
      parsed.ec == std::errc() && parsed.ptr == end) {
    axis = number;
    path = path.parent_path();
  }
}

void KernelArgument::check(const Outline& outline, bool has_missing_rows, const Range& range) const {
  if (axis) {
    if (*axis >= outline.shape.size())
      fail(Errc::wrong_shape, "{} asks for an extent that '{}' of shape {} lacks", name, path,
           to_string(outline.shape));
    return;
  }
  if (has_missing_rows) fail(Errc::wrong_type, "'{}' has missing rows, which would read as 0", path);
  const std::size_t size = count_of(outline.shape);
  if (passing == Passing::by_value) {
    if (size != 1)
      fail(Errc::wrong_shape, "{} is one number, but '{}' has the shape {}", name, path, to_string(outline.shape));
    return;
  }
  const bool is_pairs = width == 2 &&
                        outline.dtype == (dtype == DType::float32 ? DType::complex64 : DType::complex128) &&
                        is_float(dtype);
  const bool is_mask = outline.dtype == DType::boolean && dtype == DType::uint8 && passing == Passing::to_read;
  if (outline.dtype != dtype && !is_pairs && !is_mask)
    fail(Errc::wrong_type, "{} points to {}, but '{}' holds {}", name, to_string(dtype), path,
         to_string(outline.dtype));
  if (const std::size_t items = is_pairs ? size : size / width; is_one_to_one && items < range.items())
    fail(Errc::wrong_shape, "'{}' has {} {}, but there are {} work items", path, items,
         width == 1 ? "elements" : "vectors", range.items());
}

Array KernelArgument::scalar(const Outline& outline, const Array& array) const {
  const auto converted = [&] {
    return (axis ? Array(static_cast<std::uint64_t>(outline.shape[*axis])) : array).astype(dtype);
  };
  return !axis && array.dtype() == dtype ? array : doing("pass the argument", name, converted);
}

void detail::mark_one_to_one(std::span<KernelArgument> arguments, const KernelOptions& options) {
  for (const std::string& path : options.one_to_one) {
    const auto found = std::ranges::find_if(arguments, [&](const KernelArgument& argument) {
      return argument.passing != KernelArgument::Passing::by_value &&
             (argument.path.string() == path || argument.name == path);
    });
    if (found == arguments.end())
      fail(std::errc::invalid_argument, "'{}' is declared one-to-one, but no argument points to it", path);
    found->is_one_to_one = true;
  }
}

std::vector<std::string> detail::argument_names(std::string_view source, std::string_view name, std::size_t count) {
  const std::vector<std::string_view> tokens = tokens_of_source(source);
  const std::array<std::string_view, 3> start = {"void", name, "("};
  auto token = std::search(tokens.begin(), tokens.end(), start.begin(), start.end());
  if (token == tokens.end()) fail(std::errc::invalid_argument, "the source has no such kernel");
  const bool comes_again = std::search(token + 1, tokens.end(), start.begin(), start.end()) != tokens.end();
  if (const auto end = std::find(token, tokens.end(), ")"); comes_again || std::find(token, end, "#") != end)
    fail(Errc::unsupported,
         "the source has it twice, or has directives among its arguments, so their names are not certain");
  std::vector<std::string> names;
  for (token += start.size(); token != tokens.end() && token[-1] != ")"; ++token) {
    if ((*token == "," || *token == ")") && token[-1] != "(" && token[-1] != "void")
      names.emplace_back(token[-1] == "]" ? token[-3] : token[-1]);
  }
  if (names.size() != count)
    fail(std::errc::invalid_argument, "it has {} arguments in the source, but the function has {}", names.size(),
         count);
  return names;
}

}  // namespace datafs
