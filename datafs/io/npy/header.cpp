#include "datafs/io/npy/header.hpp"

#include <algorithm>
#include <charconv>

#include "datafs/base/text.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/store/meta.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The Python literals that a header is made of. Tuples become lists.
class Literal {
 public:
  Literal(std::string_view text, bool utf8) : text_(text), utf8_(utf8) {}

  Meta parse(std::size_t depth = 0) {
    if (depth > limits::meta_depth) fail(Errc::too_large, "its header nests more than {} deep", limits::meta_depth);
    if (take("(")) return sequence(")", depth);
    if (take("[")) return sequence("]", depth);
    if (take("{")) return dictionary(depth);
    if (take("True")) return true;
    if (take("False")) return false;
    take("u");  // Python 2
    if (take("'")) return quoted('\'');
    if (take("\"")) return quoted('"');
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), number);
    if (error != std::errc()) refuse();
    text_.remove_prefix(static_cast<std::size_t>(end - text_.data()));
    take("L");  // Python 2
    return number;
  }

 private:
  [[noreturn]] void refuse() const {
    fail(Errc::malformed, "its header does not parse at \"{}\"", text_.substr(0, 20));
  }

  bool take(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  template <class Each>
  void each_until(std::string_view close, Each each) {
    while (!take(close)) {
      each();
      if (take(close)) return;
      if (!take(",")) refuse();
    }
  }

  Meta sequence(std::string_view close, std::size_t depth) {
    Meta::List list;
    each_until(close, [&] { list.push_back(parse(depth + 1)); });
    return list;
  }

  Meta dictionary(std::size_t depth) {
    Meta::Object object;
    each_until("}", [&] {
      const Meta key = parse(depth + 1);
      if (!key.is<std::string>() || !take(":")) refuse();
      object.emplace_back(key.as<std::string>(), parse(depth + 1));
    });
    return object;
  }

  char next() {
    if (text_.empty()) refuse();
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  Meta quoted(char quote) {
    std::string out;
    for (char c = next(); c != quote; c = next()) {
      if (c != '\\') {
        if (utf8_) {
          out += c;
        } else {
          append_code_point(out, static_cast<unsigned char>(c));  // Latin-1
        }
        continue;
      }
      c = next();
      const std::size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
      std::uint32_t point = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : static_cast<unsigned char>(c);
      if (digits > text_.size() ||
          std::from_chars(text_.data(), text_.data() + digits, point, 16).ptr != text_.data() + digits)
        refuse();
      text_.remove_prefix(digits);
      if (!append_code_point(out, point)) refuse();
    }
    return out;
  }

  std::string_view text_;
  bool utf8_;
};

Shape parse_shape(const Meta& literal) {
  if (!literal.is<Meta::List>()) fail(Errc::malformed, "its header has no shape");
  Shape shape;
  for (const Meta& extent : literal.list()) shape.push_back(extent.as<std::size_t>());
  count_of(shape);
  return shape;
}

// Such as `<f8`, `|S3` or `<M8[ns]`.
NpyType parse_type_text(std::string_view text) {
  NpyType type;
  const std::string_view whole = text;
  type.swapped = text.starts_with('>');
  if (text.find_first_of("<>|=") == 0) text.remove_prefix(1);
  if (text.empty()) fail(Errc::malformed, "its header has an empty type");
  type.kind = text.front();
  const char* end = text.data() + text.size();
  std::uint32_t count = 0;
  const std::string_view rest(std::from_chars(text.data() + 1, end, count).ptr, end);
  type.size = std::size_t{count} * (type.kind == 'U' ? 4 : 1);
  if (type.kind == 'O') fail(Errc::unsupported, "it holds pickled Python objects, which datafs never loads");
  if (rest.size() > 2 && rest.starts_with('[') && rest.ends_with(']') && is_utf8(rest)) {
    type.unit = rest.substr(1, rest.size() - 2);
  } else if (!rest.empty()) {
    fail(Errc::unsupported, "it has the unknown type '{}'", whole);
  }
  return type;
}

NpyType parse_type(const Meta& descr) {
  if (descr.is<std::string>()) return parse_type_text(descr.as<std::string>());
  if (!descr.is<Meta::List>()) fail(Errc::malformed, "its header has no type");
  NpyType record;
  for (const Meta& entry : descr.list()) {
    const Meta::List& parts = entry.list();
    if (parts.size() < 2) fail(Errc::malformed, "its header has a field without a type");
    NpyType field = parse_type(parts[1]);
    field.name = (parts[0].list().size() == 2 ? parts[0].list()[1] : parts[0]).as<std::string>();  // (title, name)
    if (parts.size() > 2) field.shape = parse_shape(parts[2]);
    field.offset = record.size;
    record.size += count_of({count_of(field.shape), field.size});
    count_of({record.size});
    const bool padding = field.name.empty() && field.kind == 'V' && field.fields.empty();
    if (!padding) record.fields.push_back(std::move(field));
  }
  return record;
}

// A plain array of at most one dimension, as numpy and datafs write it. Nothing for any other header.
std::optional<NpyHeader> usual_header(std::string_view text, std::size_t size) {
  constexpr std::string_view start = "{'descr': '", middle = "', 'fortran_order': False, 'shape': (";
  if (!text.starts_with(start)) return std::nullopt;
  text.remove_prefix(start.size());
  const auto is_plain = [](char c) { return c > '\'' && c <= '|' && c != '\\'; };
  const std::string_view type(text.begin(), std::ranges::find_if_not(text, is_plain));
  if (!text.substr(type.size()).starts_with(middle)) return std::nullopt;
  text.remove_prefix(type.size() + middle.size());
  if (text.starts_with("), }")) return NpyHeader{parse_type_text(type), {}, false, size};
  std::size_t rows = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rows);
  if (error != std::errc() || !std::string_view(end, text.data() + text.size()).starts_with(",), }"))
    return std::nullopt;
  return NpyHeader{parse_type_text(type), {count_of({rows})}, false, size};
}

}  // namespace

DType NpyType::dtype() const {
  if (kind == 'U' || kind == 'S') return DType::string;
  if ((kind == 'M' || kind == 'm') && size == 8) return DType::int64;
  if (kind == 'b' && size == 1) return DType::boolean;
  if (kind == 'f' && size == 2) return DType::float32;
  if ((kind == 'f' && size > 8) || (kind == 'c' && size > 16)) {
    fail(Errc::unsupported, "it holds long doubles, which differ between machines; save it as float64");
  }
  const std::string_view family = kind == 'i'   ? "int"
                                  : kind == 'u' ? "uint"
                                  : kind == 'f' ? "float"
                                  : kind == 'c' ? "complex"
                                                : "";
  if (const auto known = parse_dtype(fmt::format("{}{}", family, 8 * size))) return *known;
  fail(Errc::unsupported, "it has the type '{}{}', which datafs does not read", kind, size);
}

std::size_t npy_header_size(std::string_view start) {
  if (!start.starts_with(magic) || start.size() < 12) fail(Errc::damaged, "it does not start as a .npy file does");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail(Errc::unsupported, "it has .npy version {}; datafs reads 1 to 3", version);
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  if (length > limits::npy_header_bytes)
    fail(Errc::too_large, "its header is longer than the limit of {} bytes", limits::npy_header_bytes);
  return 8 + length_bytes + length;
}

NpyHeader parse_npy_header(std::string_view bytes) {
  const std::size_t size = npy_header_size(bytes);
  if (bytes.size() < size) fail(Errc::damaged, "it ends within its header");
  const std::string_view text = bytes.substr(0, size).substr(bytes[6] == 1 ? 10 : 12);
  if (std::optional<NpyHeader> usual = usual_header(text, size)) return std::move(*usual);
  const Meta header = Literal(text, bytes[6] == 3).parse();
  if (!header["fortran_order"].is<bool>()) fail(Errc::malformed, "its header has no fortran_order");
  return {parse_type(header["descr"]), parse_shape(header["shape"]), header["fortran_order"].as<bool>(), size};
}

}  // namespace datafs::detail
