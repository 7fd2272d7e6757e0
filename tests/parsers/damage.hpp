// Damages a valid model by meaning, so that its file still holds together and the damage reaches the compiler.
#pragma once

#include <npuc/conformance/dice.hpp>
#include <npuc/tflite/file/read.hpp>
#include <npuc/tflite/file/write.hpp>
#include <npuc/tosa/file.hpp>

#include <cmath>
#include <deque>

namespace npuc::test::damage {

inline std::int32_t odd_number(dice& roll) {
  constexpr std::array odd{0,       -1,      -2,    127,     128,     255,       256,
                           1 << 15, 1 << 16, 65537, 1 << 24, 1 << 30, INT32_MAX, INT32_MIN};
  return roll.one_in(2) ? roll.between(0, 9) : roll.among(odd);
}

inline float odd_scale(dice& roll) {
  if (roll.one_in(2)) return std::ldexp(static_cast<float>(roll.between(1, 7)), roll.between(-40, 30));
  return roll.among(std::array{0.F, -1.F, 1e-45F, 1e-38F, 1e-20F, 1e20F, 3e38F, INFINITY, NAN});
}

auto& any(auto& items, dice& roll) { return items[roll.wide(0, std::ssize(items) - 1)]; }

/// The views that a reader gives are constant, but these point into a copy that is ours.
template <class T> void overwrite(std::uint8_t const* at, T value) { store(const_cast<std::uint8_t*>(at), value); }

/// One element, if they have four bytes.
inline void spoil_data(byte_view data, dice& roll) {
  if (data.size() >= 4)
    overwrite(&data[4 * roll.wide(0, std::ssize(data) / 4 - 1)], odd_number(roll));
  else if (!data.empty())
    overwrite(&any(data, roll), static_cast<std::int8_t>(odd_number(roll)));
}

/// One of an operator's options or attributes, whatever its type. That may break the file's structure too.
inline void spoil_field(tflite::table options, dice& roll) {
  int const id = roll.between(0, std::max(options.field_count() - 1, 0));
  std::uint8_t const* const at = options.start + options.offset_of(id);
  if (!options.has(id) || options.file_end - options.start < static_cast<std::ptrdiff_t>(options.offset_of(id)) + 4)
    return;
  if (byte_view const list = options.get_bytes(id, 4); !list.empty())
    spoil_data(list, roll);
  else if (options.offset_of(id) % 4 != 0 || roll.one_in(4))
    overwrite(at, static_cast<std::int8_t>(roll.between(-1, 6)));
  else if (roll.one_in(5))
    overwrite(at, odd_scale(roll));
  else
    overwrite(at, odd_number(roll));
}

/// A Tensor table that says only that its data is sparse, or lies in another file.
inline tflite::table unusual_storage(bool is_sparse) {
  using field = tflite::schema::tensor;
  auto const table_with = [](int id) {
    tflite::detail::builder out(256);
    std::int64_t const value = id == field::sparsity ? out.add_table(*field::fields.fields[id].members, {}) : 1;
    return out.finish(out.add_table(field::fields, {}, {{id, value}}));
  };
  static bytes const sparse = table_with(field::sparsity), external = table_with(field::external_buffer);
  return tflite::verified_root(is_sparse ? sparse : external, field::fields);
}

class tflite_damage {
public:
  tflite_damage(tflite::file& model, dice& roll) : model_(&model), graph_(&any(model.subgraphs, roll)), roll_(&roll) {}

  /// The model then points into this object.
  void apply() {
    if (graph_->tensors.empty() || graph_->operations.empty()) return;
    tflite::tensor& tensor = any(graph_->tensors, *roll_);
    switch (roll_->between(0, 4)) {
    case 0: spoil_shape(tensor); break;
    case 1: resize_axis(tensor); break;
    case 2: spoil_quantisation(tensor); break;
    case 3: spoil_storage(tensor); break;
    default: spoil_links(any(graph_->operations, *roll_)); break;
    }
  }

private:
  /// Gives a constant as much data as its shape now asks for, unless that is a lot.
  void refill(tflite::tensor& tensor) {
    byte_view const old = model_->buffers[tensor.buffer];
    double size = tflite::type_of(tensor.type_code).bits / 8.;
    for (std::int32_t const length : tensor.shape) size *= length;
    if (old.empty() || !(size >= 0 && size <= 1 << 17)) return;
    bytes& data = made_.emplace_back(static_cast<std::size_t>(size));
    for (std::size_t at = 0; at < data.size(); ++at) data[at] = old[at % old.size()];
    tensor.buffer = model_->buffers.size();
    model_->buffers.emplace_back(data);
  }

  void spoil_shape(tflite::tensor& tensor) {
    if (tensor.shape.empty() || roll_->one_in(3))
      tensor.shape.resize(roll_->between(0, 9), 1);
    else if (roll_->one_in(3))
      std::swap(any(tensor.shape, *roll_), tensor.shape.back());
    else
      any(tensor.shape, *roll_) = odd_number(*roll_);
    if (!roll_->one_in(8)) refill(tensor);
  }

  /// Each axis like one of `sample`'s gets the same new size, so the shapes often still agree.
  void resize_axis(tflite::tensor const& sample) {
    if (sample.shape.empty()) return;
    std::int64_t const axis = roll_->wide(0, std::ssize(sample.shape) - 1);
    std::int32_t const old = sample.shape[axis], size = odd_number(*roll_);
    for (tflite::tensor& tensor : graph_->tensors) {
      bool const is_constant = !model_->buffers[tensor.buffer].empty();
      for (std::int64_t at = 0; at < std::ssize(tensor.shape); ++at)
        if (tensor.shape[at] == old && (old != 1 || (at == axis && !is_constant))) tensor.shape[at] = size;
      if (old != 1 && std::ssize(tensor.scales) == old) {
        tensor.scales.resize(1);
        tensor.zero_points.resize(1);
      }
      refill(tensor);
    }
  }

  void spoil_quantisation(tflite::tensor& tensor) {
    if (tensor.scales.empty() || roll_->one_in(6)) {
      tensor.quantized_dimension = roll_->between(0, std::max(static_cast<int>(tensor.shape.size()) - 1, 0));
      int const along = tensor.shape.empty() ? 1 : std::clamp(tensor.shape[tensor.quantized_dimension], 0, 1024);
      tensor.scales.resize(roll_->among(std::array{0, 1, along}), 0.5F);
      tensor.zero_points.resize(tensor.scales.size());
    } else if (roll_->one_in(3)) {
      any(tensor.zero_points, *roll_) = roll_->one_in(8) ? INT64_MIN : odd_number(*roll_);
    } else {
      any(tensor.scales, *roll_) = odd_scale(*roll_);
    }
  }

  void spoil_storage(tflite::tensor& tensor) {
    byte_view& data = model_->buffers[tensor.buffer];
    switch (roll_->between(0, 11)) {
    case 0: tensor.buffer = roll_->wide(0, std::ssize(model_->buffers) - 1); break;
    case 1: data = data.first(roll_->one_in(2) ? 0 : roll_->wide(0, std::ssize(data))); break;
    case 2: tensor.source = unusual_storage(!roll_->one_in(4)); break;
    case 3: tensor.is_variable = !tensor.is_variable; break;
    case 4:  // a constant that is now given at run time
      graph_->inputs.push_back(static_cast<std::int32_t>(&tensor - graph_->tensors.data()));
      if (roll_->one_in(2)) tensor.buffer = 0;
      break;
    case 5:
    case 6: retype(tensor.type_code, roll_->one_in(2) ? &tensor : nullptr); break;
    default: spoil_data(data = made_.emplace_back(data.begin(), data.end()), *roll_);
    }
  }

  /// All the tensors of a type, or `only` one.
  void retype(std::int8_t old, tflite::tensor const* only) {
    auto const code = roll_->one_in(4) ? static_cast<std::int8_t>(roll_->between(-1, 24))
                                       : tflite::type_code(static_cast<element_type>(roll_->between(0, 7)));
    for (tflite::tensor& tensor : graph_->tensors) {
      if (tensor.type_code != old || (only != nullptr && only != &tensor)) continue;
      tensor.type_code = code;
      refill(tensor);
    }
  }

  /// Among these are indices out of range, cycles, and tensors that are written twice or never.
  void spoil_links(tflite::operation& op) {
    std::vector<std::int32_t>& list = *roll_->among(std::array{&op.inputs, &op.inputs, &op.inputs, &op.outputs,
                                                               &op.intermediates, &graph_->inputs, &graph_->outputs});
    int const index = roll_->between(-1, static_cast<int>(graph_->tensors.size()));
    if (roll_->one_in(8))
      std::swap(op, any(graph_->operations, *roll_));
    else if (roll_->one_in(4))
      op.builtin_code = roll_->between(0, 160);
    else if (list.empty() || roll_->one_in(3))
      list.resize(std::max<std::int64_t>(std::ssize(list) + (roll_->one_in(2) ? 1 : -1), 0), index);
    else
      any(list, *roll_) = index;
  }

  tflite::file* model_;
  tflite::subgraph* graph_;
  dice* roll_;
  std::deque<bytes> made_;
};

/// Refuses a file that cannot be read and written.
inline bytes damaged_tflite(bytes data, dice& roll) {
  tflite::file model = value_or_refuse(tflite::read_file(data));
  if (auto const& operations = model.subgraphs.front().operations; !operations.empty() && roll.one_in(5)) {
    spoil_field(any(operations, roll).options, roll);
    return data;
  }
  tflite_damage damage(model, roll);
  do damage.apply();
  while (roll.one_in(3));
  return tflite::write_file(model);
}

/// npuc does not write TOSA, so this works in place.
inline void spoil_tosa_block(tflite::table block, dice& roll) {
  namespace schema = tosa::schema;
  std::vector const tensors = children(block, schema::block::tensors), shapes = children(block, schema::block::shapes),
                    operators = children(block, schema::block::operators);
  if (tensors.empty() || operators.empty()) return;
  tflite::table const tensor = any(tensors, roll), op = any(operators, roll);
  auto const replace = [](tflite::table in, int id, std::int32_t number) {
    if (in.has(id)) overwrite(in.start + in.offset_of(id), number);
  };
  auto const shorten = [&](tflite::table in, int id) {
    if (std::uint8_t const* const length = in.target_of(id))
      overwrite(length, static_cast<std::uint32_t>(roll.wide(0, load<std::uint32_t>(length))));
  };
  auto const sizes_of = [](tflite::table of) { return of.get_bytes(schema::tensor::shape, 4); };
  switch (roll.between(0, 11)) {
  case 0: spoil_data(sizes_of(tensor), roll); break;
  case 1: shorten(tensor, roll.one_in(2) ? schema::tensor::shape : schema::tensor::data); break;
  case 2: shorten(op, roll.one_in(2) ? schema::operation::inputs : schema::operation::outputs); break;
  case 3: replace(tensor, schema::tensor::type, roll.between(0, 11)); break;
  case 4: replace(op, schema::operation::code, roll.between(0, std::ssize(schema::operator_names))); break;
  case 5: spoil_data(tensor.get_bytes(schema::tensor::data), roll); break;
  case 6: spoil_data(shapes.empty() ? byte_view() : any(shapes, roll).get_bytes(schema::shape::data), roll); break;
  case 7: {  // another operand, which may make a cycle
    std::vector const names = strings(op, roll.one_in(4) ? schema::operation::outputs : schema::operation::inputs);
    std::string_view const name = names.empty() ? "" : any(names, roll),
                           other = tensor.get_string(schema::tensor::name);
    if (!name.empty() && name.size() == other.size())
      std::memmove(const_cast<char*>(name.data()), other.data(), name.size());
    break;
  }
  case 8:
  case 9: spoil_field(child(op, schema::operation::attribute), roll); break;
  default:  // as `resize_axis` does
    std::vector const sample = tensor.get_vector<std::int32_t>(schema::tensor::shape);
    if (sample.empty()) return;
    std::size_t const axis = 4 * roll.wide(0, std::ssize(sample) - 1);
    std::int32_t const old = sample[axis / 4], size = odd_number(roll);
    for (tflite::table const each : tensors)
      for (std::size_t at = 0; at < sizes_of(each).size(); at += 4)
        if (load<std::int32_t>(&sizes_of(each)[at]) == old &&
            (old != 1 || (at == axis && each.get_bytes(schema::tensor::data).empty())))
          overwrite(&sizes_of(each)[at], size);
  }
}

/// Refuses a file that cannot be read.
inline bytes damaged_tosa(bytes data, dice& roll) {
  do {
    tflite::table const root = tflite::verified_root(data, tosa::schema::graph::fields);
    tflite::table const region = tosa::detail::main_of(root, tosa::schema::graph::regions, "region");
    spoil_tosa_block(tosa::detail::main_of(region, tosa::schema::region::blocks, "block"), roll);
  } while (roll.one_in(3) && attempt([&] { return tosa::read_file(data); }));
  return data;
}

/// In either format.
inline bytes damaged_model(bytes const& data, dice& roll) {
  return tosa::is_tosa(data) ? damaged_tosa(data, roll) : damaged_tflite(data, roll);
}

}  // namespace npuc::test::damage
