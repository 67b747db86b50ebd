#include "bindings/python/core/arrow.hpp"

#include <algorithm>
#include <cerrno>

namespace datafs::python {
namespace {

// One Arrow array with its type, from which both of Arrow's structs are made.
struct Field {
  std::string name;
  std::string format;
  std::size_t length = 0;
  std::size_t nulls = 0;
  std::vector<const void*> buffers{nullptr};  // the first says which are valid, unless all are
  std::vector<Array> owners;                  // of the buffers
  std::vector<Field> children;

  void add_buffer(const Array& owner, const void* data) {
    static constexpr std::uint64_t nothing = 0;  // some readers refuse a null pointer, even to no bytes
    owners.push_back(owner);
    buffers.push_back(data == nullptr ? &nothing : data);
  }
  void add_buffer(const Array& owner) { add_buffer(owner, owner.bytes().data()); }

  template <class IsValid>
  void mark_nulls(IsValid is_valid);
};

template <class IsSet>
Array bits_of(std::size_t count, IsSet is_set) {
  std::vector<std::uint8_t> bits((count + 7) / 8);
  for (std::size_t i = 0; i < count; ++i) bits[i / 8] |= (is_set(i) ? 1 : 0) << i % 8;
  return bits;
}

template <class IsValid>
void Field::mark_nulls(IsValid is_valid) {
  for (std::size_t i = 0; i < length; ++i) nulls += is_valid(i) ? 0 : 1;
  if (nulls == 0) return;
  owners.push_back(bits_of(length, is_valid));
  buffers.front() = owners.back().bytes().data();
}

void describe_strings(Field& field, const Array& texts) {
  std::vector<std::int64_t> starts{0};
  for (std::size_t i = 0; i < texts.size(); ++i) starts.push_back(starts.back() + std::ssize(texts.text(i)));
  field.format = "U";
  field.add_buffer(std::move(starts));
  field.add_buffer(texts, texts.text().data());
}

Field elements_of(const Array& array, std::string name);

template <class T>
void describe_complex(Field& field, const Array& numbers) {
  std::vector<typename T::value_type> real, imag;
  for (const T& z : numbers.numbers<T>()) {
    real.push_back(z.real());
    imag.push_back(z.imag());
  }
  field.format = "+s";
  field.children = {elements_of(std::move(real), "real"), elements_of(std::move(imag), "imag")};
}

// All the elements, row-major.
Field elements_of(const Array& array, std::string name) {
  constexpr std::string_view number_formats = "bcsilCSILfg";  // in the order of `DType`
  Field field{.name = std::move(name), .length = array.size()};
  visit(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (dtype_of<T> == DType::string) {
      describe_strings(field, array);
    } else if constexpr (is_complex(dtype_of<T>)) {
      describe_complex<T>(field, array);
    } else {
      const std::span numbers = array.numbers<T>();
      field.format = number_formats[static_cast<std::size_t>(dtype_of<T>)];
      field.add_buffer(std::is_same_v<T, bool> ? bits_of(numbers.size(), [&](std::size_t i) { return numbers[i] != 0; })
                                               : array);
      if constexpr (is_float(dtype_of<T>))
        field.mark_nulls([&](std::size_t i) { return !std::isnan(numbers[i]) || array.item(i).index() != 0; });
    }
  });
  return field;
}

Field column_of(const Array& array, std::string name) {
  Field field = elements_of(array, "item");
  const Shape shape = array.shape();
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    Field list{.name = "item", .format = fmt::format("+w:{}", shape[axis]), .length = 1};
    for (std::size_t outer = 0; outer < axis; ++outer) list.length *= shape[outer];
    list.children.push_back(std::move(field));
    field = std::move(list);
  }
  const bool is_marked = is_float(array.dtype()) && array.cell().empty();
  if (!is_marked && (array.has_missing_rows() || has_nan(array.dtype())))
    field.mark_nulls([&](std::size_t row) { return !array.is_missing(row); });
  field.name = std::move(name);
  return field;
}

// What one of Arrow's structs owns. A reader may move its children out, and release each by itself.
template <class Struct>
struct Exported {
  std::shared_ptr<const Field> top;
  std::vector<Struct> children;
  std::vector<Struct*> addresses;

  ~Exported() {
    for (Struct& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }
};

void describe(const Field& field, ArrowSchema& schema) {
  constexpr std::int64_t nullable = 2;
  schema = {.format = field.format.c_str(), .name = field.name.c_str(), .flags = nullable};
}

void describe(const Field& field, ArrowArray& array) {
  array = {.length = static_cast<std::int64_t>(field.length),
           .null_count = static_cast<std::int64_t>(field.nulls),
           .n_buffers = std::ssize(field.buffers),
           .buffers = const_cast<const void**>(field.buffers.data())};
}

template <class Struct>
Struct exported(const std::shared_ptr<const Field>& top, const Field& field) {
  auto own = std::make_unique<Exported<Struct>>();
  own->top = top;
  own->children.reserve(field.children.size());
  for (const Field& child : field.children)
    own->addresses.push_back(&own->children.emplace_back(exported<Struct>(top, child)));
  Struct made{};
  describe(field, made);
  made.n_children = std::ssize(field.children);
  made.children = own->addresses.data();
  made.private_data = own.release();
  made.release = [](Struct* self) {
    delete static_cast<Exported<Struct>*>(self->private_data);
    self->release = nullptr;
  };
  return made;
}

struct Stream {
  std::shared_ptr<const Field> batch;
  bool has_given_it = false;

  static Stream& of(ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }
  template <class Struct>
  int give(Struct* out) const try {
    *out = exported<Struct>(batch, *batch);
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
};

int next_batch(ArrowArrayStream* stream, ArrowArray* out) {
  *out = {};
  return std::exchange(Stream::of(stream).has_given_it, true) ? 0 : Stream::of(stream).give(out);
}

}  // namespace

ArrowArrayStream arrow_stream(const Table& table) {
  Field batch{.format = "+s", .length = table.rows()};
  for (std::size_t c = 0; c < table.columns(); ++c)
    batch.children.push_back(column_of(table.column(c), table.source(c).name));
  return {.get_schema = [](ArrowArrayStream* stream, ArrowSchema* out) { return Stream::of(stream).give(out); },
          .get_next = next_batch,
          .get_last_error = [](ArrowArrayStream*) { return "out of memory"; },
          .release =
              [](ArrowArrayStream* stream) {
                delete &Stream::of(stream);
                stream->release = nullptr;
              },
          .private_data = new Stream{std::make_shared<const Field>(std::move(batch))}};
}

}  // namespace datafs::python
