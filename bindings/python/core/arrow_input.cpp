#include "bindings/python/core/arrow_input.hpp"

#include <cstring>

#include "bindings/python/core/arrow.hpp"

namespace datafs::python {
namespace {

// Each of these keeps its whole tree alive, which is released with the last.
struct InputField {
  std::shared_ptr<const ArrowSchema> held;
};
struct InputChunk {
  std::shared_ptr<const ArrowArray> held;
};

template <class Struct>
std::shared_ptr<Struct> empty_struct() {
  return {new Struct{}, [](Struct* self) {
            if (self->release != nullptr) self->release(self);
            delete self;
          }};
}

template <class Struct>
std::shared_ptr<Struct> moved_out_of(const py::handle& capsule, const char* name) {
  auto* given = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (given == nullptr) throw py::error_already_set();
  if (given->release == nullptr) throw py::value_error("this Arrow data has been read already");
  std::shared_ptr<Struct> taken = empty_struct<Struct>();
  *taken = *given;
  given->release = nullptr;
  return taken;
}

template <class Node>
std::vector<Node> children_of(const Node& node) {
  std::vector<Node> children;
  for (const auto* child : std::span(node.held->children, static_cast<std::size_t>(node.held->n_children)))
    children.push_back({{node.held, child}});
  return children;
}

template <class Node>
std::optional<Node> dictionary_of(const Node& node) {
  if (node.held->dictionary == nullptr) return std::nullopt;
  return Node{{node.held, node.held->dictionary}};
}

// It is a count of pairs, and then each key and value behind its length.
py::dict field_metadata(const InputField& field) {
  const char* at = field.held->metadata;
  const auto next_count = [&] {
    std::uint32_t count = 0;
    std::memcpy(&count, std::exchange(at, at + sizeof count), sizeof count);
    return count;
  };
  const auto next_text = [&] {
    const std::size_t size = next_count();
    return to_python({std::exchange(at, at + size), size});
  };
  py::dict metadata;
  for (std::size_t pairs = at == nullptr ? 0 : next_count(); pairs != 0; --pairs) {
    const py::str key = next_text();
    metadata[key] = next_text();
  }
  return metadata;
}

// The interface gives no sizes; they follow from the type. The view is empty if the buffer is absent.
py::memoryview chunk_buffer(const InputChunk& chunk, std::int64_t position, py::ssize_t size) {
  if (position < 0 || position >= chunk.held->n_buffers || size < 0)
    throw py::value_error("this Arrow array lacks a buffer that its type needs");
  const void* data = chunk.held->buffers[position];
  return data == nullptr ? py::memoryview::from_memory("", 0) : py::memoryview::from_memory(data, size);
}

using Input = std::pair<InputField, std::vector<InputChunk>>;

Input input_of_array(const py::handle& schema, const py::handle& array) {
  return {{moved_out_of<ArrowSchema>(schema, "arrow_schema")}, {{moved_out_of<ArrowArray>(array, "arrow_array")}}};
}

// A stream may compute its batches, on threads that need the interpreter's lock.
template <class Struct>
std::shared_ptr<Struct> asked_of(ArrowArrayStream& stream, int (*get)(ArrowArrayStream*, Struct*)) {
  std::shared_ptr<Struct> answer = empty_struct<Struct>();
  if (unlocked([&] { return get(&stream, answer.get()); }) == 0) return answer;
  const char* message = stream.get_last_error(&stream);
  throw py::value_error(fmt::format("the Arrow stream failed: {}", message == nullptr ? "it gives no cause" : message));
}

Input input_of_stream(const py::handle& capsule) {
  const auto stream = moved_out_of<ArrowArrayStream>(capsule, "arrow_array_stream");
  Input input{{asked_of(*stream, stream->get_schema)}, {}};
  while (true) {
    const auto chunk = asked_of(*stream, stream->get_next);
    if (chunk->release == nullptr) return input;
    input.second.push_back({chunk});
  }
}

}  // namespace

void define_arrow_input(py::module_& module) {
  using Type = const InputField&;
  using Chunk = const InputChunk&;
  py::class_<InputField>(module, "ArrowField")
      .def("format", [](Type field) { return to_python(field.held->format); })
      .def("name", [](Type field) { return to_python(field.held->name == nullptr ? "" : field.held->name); })
      .def("metadata", field_metadata)
      .def("children", children_of<InputField>)
      .def("dictionary", dictionary_of<InputField>);
  py::class_<InputChunk>(module, "ArrowChunk")
      .def("length", [](Chunk chunk) { return chunk.held->length; })
      .def("offset", [](Chunk chunk) { return chunk.held->offset; })
      .def("may_have_nulls", [](Chunk chunk) { return chunk.held->null_count != 0; })
      .def("buffers", [](Chunk chunk) { return chunk.held->n_buffers; })
      .def("buffer", chunk_buffer)
      .def("children", children_of<InputChunk>)
      .def("dictionary", dictionary_of<InputChunk>);
  module.def("read_arrow_array", input_of_array);
  module.def("read_arrow_stream", input_of_stream);
}

}  // namespace datafs::python
