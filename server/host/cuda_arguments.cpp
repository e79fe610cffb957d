#include "server/host/cuda_arguments.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <random>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t max_buffer_size = uint64_t{4} << 30;
constexpr uint32_t address_size = 8;

uint64_t parse_value(const ElementType& type, std::string_view text) {
  const std::optional<uint64_t> bits = type.parse(text);
  if (!bits) throw Error(fmt::format("'{}' is not a value of type {}", text, type.name));
  return *bits;
}

// A buffer as an argument writes it.
struct BufferText {
  Buffer buffer;       // without its bytes
  uint64_t count = 0;  // 0 where a file is to give it
  std::string_view fill;
};
using BufferReader = std::function<void(BufferText)>;

std::string read_buffer(const ElementType& type, uint64_t count, const std::string& path) {
  std::string bytes = read_file(path, max_buffer_size);
  const uint64_t held = bytes.size() / type.size;
  if (held == 0 || bytes.size() % type.size != 0 || (count != 0 && count != held)) {
    throw Error(fmt::format("{} has {} bytes, which is not {} {} values", path, bytes.size(),
                            count == 0 ? "a whole number of" : std::to_string(count), type.name));
  }
  return bytes;
}

// `shape` is like "1024", or "64x64:box8x64" for a tensor map.
BufferText parse_buffer(const ElementType& type, std::string_view shape, std::string_view fill) {
  BufferText text{.buffer = {.type = &type}, .fill = fill};
  if (shape.empty() && fill.starts_with('@')) return text;
  const bool has_map = shape.find(':') != std::string_view::npos;
  const std::vector<uint64_t> sizes = parse_sizes(take_until(shape, ':'));
  if (sizes.empty())
    throw Error(fmt::format("a buffer needs a count of at least 1, as in {}x1024", type.name));
  text.count = 1;
  for (const uint64_t size : sizes) {
    if (__builtin_mul_overflow(text.count, size, &text.count)) text.count = UINT64_MAX;
  }
  if (has_map) text.buffer.map = parse_tensor_map(type, sizes, shape);
  return text;
}

uint64_t constant_fill(const ElementType& type, std::string_view fill) {
  const std::optional<uint64_t> bits = fill == "zero" ? 0 : type.parse(fill);
  if (!bits)
    throw Error(fmt::format("'{}' is not zero, seq, random, @FILE or a value of type {}", fill, type.name));
  return *bits;
}

LaunchBuffer describe_buffer(const BufferText& text) {
  constexpr uint64_t most_bytes = uint64_t{1} << 38;
  const ElementType& type = *text.buffer.type;
  LaunchBuffer buffer{.offset = text.buffer.offset, .element_bytes = static_cast<uint32_t>(type.size)};
  const bool from_file = text.fill.starts_with('@');
  const uint64_t count =
      text.count == 0 ? MappedFile(std::string(text.fill.substr(1))).bytes().size() / type.size : text.count;
  if (count > most_bytes / type.size) throw Error("a buffer may have at most 256 GiB");
  buffer.bytes = count * type.size;
  if (from_file || text.fill == "random") return buffer;
  if (text.fill != "seq") buffer.constant = constant_fill(type, text.fill);
  if (!type.is_float())
    buffer.fill = text.fill == "seq" ? LaunchBuffer::Fill::sequence : LaunchBuffer::Fill::constant;
  return buffer;
}

std::string fill_buffer(const ElementType& type, uint64_t count, std::string_view fill, uint64_t seed) {
  if (fill.starts_with('@')) return read_buffer(type, count, std::string(fill.substr(1)));
  if (count > max_buffer_size / type.size) throw Error("a buffer may have at most 4 GiB");
  const auto generate = [&](auto bits_at) {
    std::string bytes(count * type.size, '\0');
    for (uint64_t index = 0; index < count; ++index) {
      const uint64_t bits = bits_at(index);
      std::memcpy(&bytes[index * type.size], &bits, type.size);
    }
    return bytes;
  };
  if (fill == "seq")
    return generate([&](uint64_t index) { return type.bits_of(static_cast<double>(index)); });
  if (fill == "random") {
    // The standard fixes this engine's output, though not that of its distributions.
    std::mt19937_64 engine(seed);
    return generate([&](uint64_t) {
      const uint64_t bits = engine();
      return type.is_float() ? type.bits_of(std::ldexp(static_cast<double>(bits >> 11), -52) - 1) : bits;
    });
  }
  return generate([bits = constant_fill(type, fill)](uint64_t) { return bits; });
}

// A parameter, or a member of one that is a structure.
struct Field {
  std::optional<BufferText> buffer;
  uint64_t bits = 0;  // of a scalar
  uint32_t size = 0, start = 0;
};

Field parse_field(std::string_view text, const Parameter& parameter) {
  const bool has_value = text.find('=') != std::string_view::npos;
  std::string_view shape = take_until(text, '=');
  const bool is_buffer = shape.find('x') != std::string_view::npos;
  const ElementType* type = find_value_type(take_until(shape, 'x'));
  if (type == nullptr || (!is_buffer && !has_value)) {
    throw Error("write a scalar as u32=1024 and a buffer as f32x1024=random; the types are " +
                value_type_names());
  }
  if (!is_buffer) return {.bits = parse_value(*type, text), .size = static_cast<uint32_t>(type->size)};
  BufferText buffer = parse_buffer(*type, shape, has_value ? text : "zero");
  buffer.buffer.holds_map = buffer.buffer.map && parameter.size >= tensor_map_size;
  const uint32_t size = buffer.buffer.holds_map ? tensor_map_size : address_size;
  return {.buffer = std::move(buffer), .size = size};
}

// As C does. Returns the bytes up to the end of the last, and the most padding that may follow.
std::pair<uint32_t, uint32_t> lay_out(std::vector<Field>& fields, uint32_t map_alignment) {
  uint32_t used = 0, widest = address_size;
  for (Field& field : fields) {
    const uint32_t alignment = field.size == tensor_map_size ? map_alignment : field.size;
    field.start = (used + alignment - 1) / alignment * alignment;
    used = field.start + field.size;
    widest = std::max(widest, alignment);
  }
  return {used, fields.size() > 1 ? widest - 1 : 0};
}

void fit(std::vector<Field>& fields, uint32_t size) {
  auto [used, padding] = lay_out(fields, tensor_map_alignment);
  // CUDA 13 aligns a map to its whole size. Where that moves one, the structure also grows.
  if (used + padding < size) std::tie(used, padding) = lay_out(fields, tensor_map_size);
  if (used <= size && size <= used + padding) return;
  const bool suggests_map = size == tensor_map_size && fields.size() == 1;
  throw Error(fmt::format("it has {} bytes, but the parameter has {}{}", used, size,
                          suggests_map ? "; write a tensor map as f16x1024x512:box128x64" : ""));
}

void parse_parameter(std::string_view text, const Parameter& parameter, size_t position, std::string& block,
                     const BufferReader& read) {
  // The name of a file may have commas.
  const bool is_structure = parameter.size > address_size || text.find('@') == std::string_view::npos;
  std::vector<Field> fields;
  for (const std::string_view field : is_structure ? split(text, ',') : std::vector{text})
    fields.push_back(parse_field(field, parameter));
  fit(fields, parameter.size);
  for (size_t number = 0; number < fields.size(); ++number) {
    Field& field = fields[number];
    if (!field.buffer) {
      std::memcpy(&block[parameter.offset + field.start], &field.bits, field.size);
      continue;
    }
    Buffer& buffer = field.buffer->buffer;
    buffer.name = fields.size() == 1 ? parameter.name : fmt::format("{}.{}", parameter.name, number);
    buffer.parameter = position;
    buffer.offset = parameter.offset + field.start;
    read(std::move(*field.buffer));
  }
}

std::string parameter_block(const std::vector<std::string>& texts, const std::vector<Parameter>& parameters,
                            const BufferReader& read) {
  if (texts.size() != parameters.size()) {
    throw Error(fmt::format("{} argument{} given, but the kernel's parameters are: {}", texts.size(),
                            texts.size() == 1 ? "" : "s", describe_parameters(parameters)));
  }
  std::string block;
  for (size_t position = 0; position < texts.size(); ++position) {
    const Parameter& parameter = parameters[position];
    block.resize(std::max(block.size(), size_t{parameter.offset} + parameter.size));
    try {
      parse_parameter(texts[position], parameter, position, block, read);
    } catch (const Error& error) {
      throw Error(fmt::format("argument '{}' for {}: {}", texts[position], parameter.name, error.what()));
    }
  }
  return block;
}

}  // namespace

std::string describe_parameters(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters) {
    text += fmt::format("{}{} ({} bytes)", text.empty() ? "" : ", ", parameter.name, parameter.size);
  }
  return text.empty() ? "none" : text;
}

LaunchArguments parse_arguments(const std::vector<std::string>& texts,
                                const std::vector<Parameter>& parameters, uint32_t seed) {
  LaunchArguments arguments;
  arguments.block = parameter_block(texts, parameters, [&](BufferText text) {
    text.buffer.bytes =
        fill_buffer(*text.buffer.type, text.count, text.fill, uint64_t{seed} << 32 | text.buffer.offset);
    arguments.buffers.push_back(std::move(text.buffer));
  });
  return arguments;
}

Launch describe_launch(const Kernel& kernel, std::string_view grid, std::string_view block,
                       std::optional<uint32_t> shared_bytes, const std::vector<std::string>& arguments) {
  Launch launch{.shared_bytes = shared_bytes};
  if (!grid.empty()) launch.grid = parse_dimensions(grid, "--grid");
  if (!block.empty()) launch.block = parse_dimensions(block, "--block");
  if (arguments.empty()) return launch;
  if (!kernel.parameters)
    throw Error("the kernel does not declare its parameters, so it takes no arguments here");
  launch.parameters = parameter_block(arguments, *kernel.parameters, [&](const BufferText& text) {
    const LaunchBuffer buffer = describe_buffer(text);
    // Only TMA reaches what lies behind a map.
    if (!text.buffer.map) launch.buffers.push_back(buffer);
  });
  return launch;
}

Dimensions parse_dimensions(std::string_view text, std::string_view option) {
  Dimensions sizes{1, 1, 1};
  const std::vector<std::string_view> parts = split(text, ',');
  for (size_t axis = 0; axis < std::min(parts.size(), sizes.size()); ++axis) {
    sizes[axis] = static_cast<uint32_t>(find_value_type("u32")->parse(trim(parts[axis])).value_or(0));
  }
  if (parts.empty() || parts.size() > sizes.size() || std::ranges::count(sizes, 0U) > 0) {
    throw Error(
        fmt::format("{} '{}': give one to three sizes of at least 1, as in 256 or 16,16", option, text));
  }
  return sizes;
}

}  // namespace warpsmith
