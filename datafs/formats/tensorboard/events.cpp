// The numbers of the fields are those of TensorBoard's event.proto, summary.proto, tensor.proto and types.proto,
// and of its hparams plugin's plugin_data.proto.
#include "datafs/formats/tensorboard/events.hpp"

#include <isa-l/crc.h>

#include <bit>
#include <climits>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "datafs/base/detail/vector_state.hpp"

namespace datafs::detail {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

constexpr std::uint32_t message_field(std::uint32_t number) { return tag_and_type(number, Wire::length_delimited); }
constexpr std::uint32_t varint_field(std::uint32_t number) { return tag_and_type(number, Wire::varint); }

std::string_view text_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

template <class T>
T little_endian(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

enum TensorType : std::uint64_t {
  dt_float = 1,
  dt_double = 2,
  dt_int32 = 3,
  dt_uint8 = 4,
  dt_int16 = 5,
  dt_int8 = 6,
  dt_int64 = 9,
  dt_bool = 10,
  dt_bfloat16 = 14,
  dt_uint16 = 17,
  dt_half = 19,
  dt_uint32 = 22,
  dt_uint64 = 23,
};

double from_half(std::uint64_t bits) {
  constexpr int special = 31;
  const int exponent = static_cast<int>(bits >> 10 & 0x1F);
  const auto fraction = static_cast<double>(bits & 0x3FF);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == special) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

// `bits` has the element in its low bytes, however the tensor held it.
std::optional<double> number_of(std::uint64_t type, std::uint64_t bits) {
  switch (type) {
    case dt_float: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case dt_double: return std::bit_cast<double>(bits);
    case dt_bfloat16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case dt_half: return from_half(bits);
    case dt_int8: return static_cast<std::int8_t>(bits);
    case dt_int16: return static_cast<std::int16_t>(bits);
    case dt_int32: return static_cast<std::int32_t>(bits);
    case dt_int64: return static_cast<double>(static_cast<std::int64_t>(bits));
    case dt_bool:
    case dt_uint8:
    case dt_uint16:
    case dt_uint32:
    case dt_uint64: return static_cast<double>(bits);
    default: return std::nullopt;
  }
}

bool has_one_element(pbf_reader shape) {
  while (shape.next(2, Wire::length_delimited)) {
    pbf_reader dimension = shape.get_message();
    if (!dimension.next(1, Wire::varint) || dimension.get_int64() != 1) return false;
  }
  return true;
}

std::uint64_t low_bytes(std::string_view bytes) {
  std::uint64_t bits = 0;
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof bits), reinterpret_cast<char*>(&bits));
  return bits;
}

// Whether the tensor is one number, which `point` then has.
bool read_tensor(pbf_reader tensor, ScalarPoint& point) {
  std::uint64_t type = 0;
  std::optional<std::uint64_t> bits;
  while (tensor.next()) {
    switch (tensor.tag_and_type()) {
      case varint_field(1): type = tensor.get_uint64(); break;
      case message_field(2):
        if (!has_one_element(tensor.get_message())) return false;
        break;
      case message_field(4):  // the content, and then packed floats and doubles
      case message_field(5):
      case message_field(6): bits = low_bytes(text_of(tensor)); break;
      case tag_and_type(5, Wire::fixed32): bits = tensor.get_fixed32(); break;
      case tag_and_type(6, Wire::fixed64): bits = tensor.get_fixed64(); break;
      case message_field(7):  // packed integers, truths and halves
      case message_field(10):
      case message_field(11):
      case message_field(13):
      case message_field(16):
      case message_field(17):
        if (const auto packed = tensor.get_packed_uint64(); !packed.empty()) bits = packed.front();
        break;
      case varint_field(7):
      case varint_field(10):
      case varint_field(11):
      case varint_field(13):
      case varint_field(16):
      case varint_field(17): bits = tensor.get_uint64(); break;
      default: tensor.skip();
    }
  }
  const std::optional<double> number = bits ? number_of(type, *bits) : std::nullopt;
  point.value = number.value_or(0);
  point.is_float32 = type == dt_float || type == dt_half || type == dt_bfloat16;
  return number.has_value();
}

struct PluginData {
  std::string_view name = "scalars";
  pbf_reader content;
};

PluginData plugin_of(pbf_reader metadata) {
  PluginData data;
  if (!metadata.next(1, Wire::length_delimited)) return data;
  for (pbf_reader plugin = metadata.get_message(); plugin.next();) {
    switch (plugin.tag_and_type()) {
      case message_field(1): data.name = text_of(plugin); break;
      case message_field(2): data.content = plugin.get_message(); break;
      default: plugin.skip();
    }
  }
  return data;
}

// Of a google.protobuf.Value.
Meta hparam_value(pbf_reader value) {
  while (value.next()) {
    switch (value.tag_and_type()) {
      case tag_and_type(2, Wire::fixed64): return value.get_double();
      case message_field(3): return text_of(value);
      case varint_field(4): return value.get_uint64() != 0;
      default: value.skip();
    }
  }
  return {};
}

// Of an HParamsPluginData, in which the start of a session has them.
void read_hparams(pbf_reader content, EventListener& listener) {
  if (!content.next(3, Wire::length_delimited)) return;
  for (pbf_reader start = content.get_message(); start.next(1, Wire::length_delimited);) {
    std::string_view name;
    Meta value;
    for (pbf_reader entry = start.get_message(); entry.next();) {
      switch (entry.tag_and_type()) {
        case message_field(1): name = text_of(entry); break;
        case message_field(2): value = hparam_value(entry.get_message()); break;
        default: entry.skip();
      }
    }
    if (!name.empty() && !value.is_null()) listener.hparam(name, std::move(value));
  }
}

// Other plugins may log a number only because there must be a tensor.
void read_summary_value(pbf_reader value, ScalarPoint point, EventListener& listener) {
  std::string_view tag;
  bool is_number = false;
  PluginData plugin;
  while (value.next()) {
    switch (value.tag_and_type()) {
      case message_field(1): tag = text_of(value); break;
      case tag_and_type(2, Wire::fixed32):
        point.value = value.get_float();
        is_number = true;
        break;
      case message_field(8): is_number = read_tensor(value.get_message(), point); break;
      case message_field(9): plugin = plugin_of(value.get_message()); break;
      default: value.skip();
    }
  }
  if (plugin.name == "hparams" && plugin.content.length() != 0) return read_hparams(plugin.content, listener);
  if (is_number && plugin.name == "scalars") return listener.scalar(tag, point);
  listener.other(tag);
}

constexpr std::size_t crc_size = 4;
constexpr std::size_t record_head = sizeof(std::uint64_t) + crc_size;

// `framed` is some bytes and then their masked CRC-32C.
bool has_right_crc(std::string_view framed) {
  constexpr std::uint32_t mask = 0xA282EAD8;
  const ClearVectorsAfter clear;
  std::uint32_t crc = ~0U;
  for (std::string_view rest = framed.substr(0, framed.size() - crc_size); !rest.empty();) {
    const std::size_t size = std::min<std::size_t>(rest.size(), INT_MAX);
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(rest.data())), static_cast<int>(size), crc);
    rest.remove_prefix(size);
  }
  return std::rotr(~crc, 15) + mask == little_endian<std::uint32_t>(framed.substr(framed.size() - crc_size));
}

}  // namespace

bool starts_as_events(std::string_view start) {
  return start.size() >= record_head && has_right_crc(start.substr(0, record_head));
}

void read_event(std::string_view message, EventListener& listener) try {
  constexpr std::uint64_t session_start = 1;
  ScalarPoint when;
  pbf_reader summary;
  pbf_reader session;
  for (pbf_reader event(message.data(), message.size()); event.next();) {
    switch (event.tag_and_type()) {
      case tag_and_type(1, Wire::fixed64): when.wall_time = event.get_double(); break;
      case varint_field(2): when.step = event.get_int64(); break;
      case message_field(5): summary = event.get_message(); break;
      case message_field(7): session = event.get_message(); break;
      default: event.skip();
    }
  }
  if (session.next(1, Wire::varint) && session.get_uint64() == session_start) listener.restart(when.step);
  while (summary.next(1, Wire::length_delimited)) read_summary_value(summary.get_message(), when, listener);
} catch (const protozero::exception&) {
  fail(Errc::malformed, "a record is not one of TensorBoard's events");
}

void read_events(const InputFile& file, EventListener& listener) {
  const std::string_view all = file.bytes();
  std::string_view rest = all;
  std::size_t damaged = 0;
  while (starts_as_events(rest)) {
    const auto size = little_endian<std::uint64_t>(rest);
    if (rest.size() < record_head + crc_size || size > rest.size() - record_head - crc_size) break;
    const std::string_view framed = rest.substr(record_head, size + crc_size);
    if (has_right_crc(framed)) {
      read_event(framed.substr(0, size), listener);
    } else {
      ++damaged;
    }
    rest.remove_prefix(record_head + framed.size());
  }
  if (damaged != 0) file.warn(fmt::format("{}: records with a wrong checksum are left out: {}", file.name(), damaged));
  if (rest.empty()) return;
  if (rest.size() < record_head || starts_as_events(rest))
    return file.warn(
        fmt::format("{}: the last record is cut short or still being written, and is left out", file.name()));
  if (rest.size() == all.size()) fail(Errc::malformed, "it is not one of TensorBoard's event files");
  file.warn(
      fmt::format("{}: it is damaged, so its last {} bytes of {} are left out", file.name(), rest.size(), all.size()));
}

}  // namespace datafs::detail
