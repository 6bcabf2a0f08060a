#include "support/op_cases.h"

#include <algorithm>
#include <cmath>

#include "cpu/cpu_device.h"
#include "troupe/random.h"

namespace troupe::test {
namespace {

using Input = OpCase::Input;
using Cases = std::vector<OpCase>;

Input real(Shape shape, double low = -1, double high = 1) { return {std::move(shape), low, high}; }
Input sparse(Shape shape, double zeros) { return {.shape = std::move(shape), .zeros = zeros}; }
Input integers(Shape shape, double count, DType dtype = DType::i32) {
  return {std::move(shape), 0, count - 1, dtype, false};
}
Input flags(Shape shape) { return {std::move(shape), 0, 1, DType::f32, false, true}; }
Input fixed(Shape shape) { return {std::move(shape), -1, 1, DType::f32, false}; }

// Sizes such as 37 leave a partial vector at every width.
void add_elementwise_cases(Cases& cases) {
  for (const char* op :
       {"negate", "abs", "square", "exp", "tanh", "sigmoid", "relu", "elu", "softplus", "sin",
        "cos", "sign", "copy", "stop_gradient", "sum_squares"}) {
    cases.push_back({op, {real({3, 37}, -4, 4)}});
  }
  for (const char* op : {"sqrt", "log"}) cases.push_back({op, {real({37}, 0.01, 9)}});
  for (const char* op : {"add", "subtract", "multiply", "divide", "minimum", "maximum", "less",
                         "tanh_grad", "sigmoid_grad", "relu_grad", "elu_grad"}) {
    cases.push_back({op, {real({37}, -2, 2), real({37}, 0.5, 2)}});
    cases.push_back({op, {real({}, 0.8, 1.5), real({2, 9}, 0.5, 2)}});
    cases.push_back({op, {real({2, 9}), real({1}, 0.3, 0.6)}});
  }
  cases.push_back({"where", {flags({37}), real({37}), real({})}});
  for (const DType from : {DType::u8, DType::i8, DType::u16, DType::i16, DType::i32, DType::i64}) {
    cases.push_back({"cast", {integers({37}, 100, from)}, {{"to", "f32"}}});
  }
  cases.push_back({"cast", {real({37}, -9, 9)}, {{"to", "i32"}}});
  cases.push_back({"cast", {real({37})}, {{"to", "f64"}}});
  cases.push_back({"tanh", {real({256, 64})}, {}, true});
  cases.push_back({"where", {flags({4096}), real({}), real({4096})}, {}, true});
  cases.push_back({"subtract", {real({4099}), real({4099})}, {}, true});
}

void add_arranging_cases(Cases& cases) {
  for (const int axis : {0, 1, 2}) {
    Shape thin{5, 3, 19};
    thin[axis] = 1;
    cases.push_back({"sum", {real({5, 3, 19})}, {{"axis", axis}}});
    cases.push_back({"slice", {real({5, 3, 19})}, {{"axis", axis}, {"begin", 1}, {"size", 2}}});
    cases.push_back({"concat", {real({5, 3, 19}), real(thin), real(thin)}, {{"axis", axis}}});
    cases.push_back({"repeat", {real(thin)}, {{"axis", axis}, {"size", 18}}});
  }
  cases.push_back({"sum", {real({70, 3})}, {{"axis", 0}}});
  cases.push_back({"sum", {real({4, 3})}, {{"axis", 1}}});
  cases.push_back({"sum", {real({2, 131})}, {{"axis", 1}}});
  cases.push_back({"sum", {real({256, 64})}, {{"axis", 0}}, true});
  cases.push_back({"sum", {real({2, 3001, 5})}, {{"axis", 1}}, true});
  cases.push_back({"sum", {real({20011, 16})}, {{"axis", 0}}, true});
  cases.push_back({"sum_squares", {real({100003})}, {}, true});
  for (const DType dtype : {DType::u8, DType::i16, DType::i64}) {
    cases.push_back({"gather", {integers({6, 3}, 100, dtype), integers({9}, 7)}});
    cases.push_back({"swap_axes", {integers({2, 3, 5}, 100, dtype)}, {{"axis", 1}}});
  }
  cases.push_back({"gather", {fixed({6, 8}), integers({9}, 7)}});
  cases.push_back({"reshape", {real({4, 6})}, {{"shape", Shape{-1, 8}}}});
  cases.push_back({"swap_axes", {real({2, 3, 5, 2})}, {{"axis", 1}}});
  cases.push_back({"gather", {real({6, 3}), integers({9}, 7)}});
  cases.push_back({"scatter_add", {real({9, 19}), integers({9}, 7)}, {{"rows", 6}}});
  cases.push_back({"first_places", {integers({37}, 12)}});
  cases.push_back({"print", {real({2})}, {{"label", "a case of print"}}});
  cases.push_back({"scan", {real({6, 19}), real({6, 19}, 0, 1)}});
  cases.push_back({"sort", {real({3, 19})}});
  cases.push_back({"argsort", {flags({3, 19})}});
  for (const char* op : {"quantile_huber", "quantile_huber_slope"})
    cases.push_back({op, {real({3, 19}, -2, 2), fixed({3, 7}), {{19}, 0, 1, DType::f32, false}}});
  cases.push_back({"standardize_pixels",
                   {integers({3, 77}, 256, DType::u8),
                    {{77}, 0, 255, DType::f32, false},
                    {{77}, 0, 0.2, DType::f32, false}},
                   {},
                   true});
  cases.push_back({"pick", {real({9, 4}), integers({9}, 5)}});
  cases.push_back({"place", {real({9}), integers({9}, 5)}, {{"depth", 4}}});
  cases.push_back({"argmax", {real({9, 5})}});
  cases.push_back({"log_softmax", {real({9, 2}, -9, 9)}});
  cases.push_back({"log_softmax", {real({2, 37}, -9, 9)}});
  cases.push_back({"log_softmax", {real({256, 2})}, {}, true});
  cases.push_back({"reverse_scan", {real({6, 19}), real({6, 19}, 0, 1)}});
  cases.push_back({"spread", {real({9, 11}, 0, 1), real({9, 11}, -2, 12)}});
  cases.push_back({"choose", {real({9, 4}, 0, 0.5), real({9}, 0, 1)}});
  for (const auto& [count, envs] : {std::pair(7, 38), {2, 38}, {7, 2}}) {
    cases.push_back({"deal",
                     {integers({2}, 6, DType::i64)},
                     {{"units", 38}, {"size", 7}, {"count", count}, {"steps", 3}, {"envs", envs}}});
  }
  cases.push_back({"moments", {real({37, 3})}, {{"parts", 5}}});
  cases.push_back({"moments", {{{37, 1}, -1, 1, DType::f64}}, {{"parts", 1}}});
  cases.push_back({"merge_moments", {{{7, 3, 5}, 1, 2, DType::f64}}, {{"parts", 2}}});
  for (const int scaling : {0, 1, 2})
    cases.push_back(
        {"scale_moments", {{{1, 9, 5}, 1, 2, DType::f64}}, {{"scaling", scaling}, {"first", 1}}});
  cases.push_back({"sum_over_learners", {real({37})}});
  cases.push_back({"gather_over_learners", {real({3, 5})}, {{"learners", 3}}});
  for (const char* op : {"random_uniform", "random_normal"}) {
    cases.push_back({op, {integers({}, 99, DType::i64)}, {{"shape", Shape{37}}, {"stream", 2}}});
  }
}

void add_product_cases(Cases& cases) {
  const auto add_matmul = [&](int rows, int depth, int columns, int flip_a, int flip_b,
                              bool large) {
    cases.push_back({"matmul",
                     {real(flip_a != 0 ? Shape{depth, rows} : Shape{rows, depth}),
                      real(flip_b != 0 ? Shape{columns, depth} : Shape{depth, columns})},
                     {{"transpose_a", flip_a}, {"transpose_b", flip_b}},
                     large});
  };
  for (const int flips : {0, 1, 2, 3}) {
    add_matmul(7, 3, 5, flips / 2, flips % 2, false);
    cases.push_back({"batched_matmul",
                     {real(flips / 2 != 0 ? Shape{4, 3, 7} : Shape{4, 7, 3}),
                      real(flips % 2 != 0 ? Shape{4, 5, 3} : Shape{4, 3, 5})},
                     {{"transpose_a", flips / 2}, {"transpose_b", flips % 2}}});
    add_matmul(256, 64, 64, flips / 2, flips % 2, true);
    add_matmul(399, 277, 167, flips / 2, flips % 2, true);  // past every block size, and ragged
  }
  for (const int flips : {0, 1, 2, 3}) {  // zeros are skipped, in every width of a panel
    for (const int columns : {16, 48, 80, 112, 288}) {
      add_matmul(261, 149, columns, flips / 2, flips % 2, true);
      cases.back().inputs[0].zeros = columns < 100 ? 0.97 : 0.6;
    }
  }
  cases.push_back({"dense",
                   {sparse({9, 130}, 0.6), real({130, 256}), real({256})},
                   {{"activation", "relu"}},
                   true});
  cases.push_back(
      {"dense", {real({1, 70}), real({70, 64}), real({64})}, {{"activation", "tanh"}}, true});
  for (const char* activation : {"identity", "tanh", "sigmoid", "relu", "elu"}) {
    cases.push_back(
        {"dense", {real({3, 4}), real({4, 19}), real({19})}, {{"activation", activation}}});
  }
  for (const std::int64_t columns :
       {1, 2, 3, 4, 5, 6}) {  // the kernels for heads, and their gradients
    cases.push_back({"dense",
                     {real({19, 37}), real({37, columns}), real({columns})},
                     {{"activation", "identity"}}});
    add_matmul(37, 19, static_cast<int>(columns), 1, 0, true);
    add_matmul(19, static_cast<int>(columns), 130, 0, 1, true);
  }
  cases.push_back(
      {"dense", {real({19, 4}), real({4, 130}), real({130})}, {{"activation", "relu"}}, true});
  for (const Shape& sizes : {Shape{16, 64, 64}, Shape{400, 64, 2}, Shape{80, 2592, 256}}) {
    cases.push_back({"dense",
                     {real({sizes[0], sizes[1]}), real({sizes[1], sizes[2]}), real({sizes[2]})},
                     {{"activation", "relu"}},
                     true});
  }
  // Threads take groups of sequences, so the last has several of those.
  for (const auto& [units, batch] :
       {std::pair<std::int64_t, std::int64_t>(3, 2), {19, 2}, {136, 21}}) {
    const std::int64_t rows = 3 * batch;
    const double gain = units > 100 ? 0.1 : 1;
    const Input sums = real({rows, 4 * units}), weights = real({units, 4 * units}, -gain, gain);
    const Input states = real({rows, 2 * units}), firsts = flags({rows});
    cases.push_back({"lstm", {sums, weights, fixed({batch, 2 * units}), firsts}, {}, units > 3});
    // Finite differences would not hold the sums constant. The layers' tests cover these gradients.
    cases.push_back(
        {"lstm_with_sums", {sums, weights, fixed({batch, 2 * units}), firsts}, {}, true});
    cases.push_back({"lstm_grad", {sums, weights, states, firsts, states}, {{"batch", batch}}});
    const Input of_gru = real({units, 3 * units}, -gain, gain), hidden = real({rows, units});
    cases.push_back({"gru", {sums, of_gru, fixed({batch, units}), firsts}, {}, units > 3});
    cases.push_back({"gru_with_sums", {sums, of_gru, fixed({batch, units}), firsts}, {}, true});
    cases.push_back({"gru_grad", {sums, of_gru, hidden, firsts, hidden}, {{"batch", batch}}});
  }
}

void add_image_cases(Cases& cases) {
  const auto add_conv = [&](const Input& image, int size, int filters, int stride, int padding) {
    const auto slid = [&](int axis) {
      return (image.shape[axis] + 2 * padding - size) / stride + 1;
    };
    const Input filter = real({size, size, image.shape[3], filters});
    const Input gradient = sparse({image.shape[0], slid(1), slid(2), filters}, image.zeros);
    const bool large = image.shape[0] > 2;
    const auto with = [&](const char* name, const Attributes::Value& value) {
      return Attributes{{"stride", stride}, {"padding", padding}, {name, value}};
    };
    cases.push_back(
        {"conv2d", {image, filter, real({filters})}, with("activation", "relu"), large});
    cases.push_back({"conv2d_filter_grad", {image, gradient}, with("shape", filter.shape), large});
    if (image.dtype == DType::u8) return;
    cases.push_back({"conv2d_input_grad", {filter, gradient}, with("shape", image.shape), large});
  };
  add_conv(real({2, 5, 6, 2}), 3, 3, 1, 1);
  add_conv(real({2, 8, 7, 3}), 3, 5, 2, 0);
  add_conv(integers({2, 6, 5, 2}, 256, DType::u8), 3, 2, 2, 1);
  add_conv(integers({20, 84, 84, 4}, 256, DType::u8), 8, 16, 4, 0);
  add_conv(real({20, 20, 20, 16}), 4, 32, 2, 0);
  add_conv(real({10, 11, 11, 32}), 3, 32, 1, 1);
  add_conv(real({3, 9, 9, 64}), 3, 64, 1, 0);
  add_conv(real({3, 6, 5, 80}), 3, 72, 1, 1);
  add_conv(integers({3, 13, 10, 4}, 256, DType::u8), 3, 32, 1, 1);
  add_conv(integers({3, 21, 20, 1}, 256, DType::u8), 8, 16, 4, 0);
  add_conv(real({3, 9, 10, 6}), 4, 48, 2, 0);
  add_conv(sparse({3, 12, 12, 32}, 0.8), 4, 64, 2, 1);
  add_conv(sparse({3, 21, 20, 4}, 0.97), 8, 16, 4, 0);
  add_conv(sparse({3, 9, 9, 5}, 0.8), 3, 64, 1, 0);  // its patches do not lie in whole vectors

  const Attributes pooling{{"size", 3}, {"stride", 2}, {"padding", 1}};
  cases.push_back({"max_pool", {real({2, 5, 4, 19})}, pooling});
  cases.push_back({"max_pool_grad",
                   {flags({2, 5, 4, 19}), flags({2, 3, 2, 19}), real({2, 3, 2, 19})},
                   pooling});
  cases.push_back({"max_pool", {real({3, 21, 21, 16})}, pooling, true});
  cases.push_back({"max_pool_grad",
                   {flags({3, 7, 9, 8}), flags({3, 2, 3, 8}), real({3, 2, 3, 8})},
                   {{"size", 2}, {"stride", 3}, {"padding", 0}}});
}

/// With binarized weights of one magnitude, as the kernels may assume.
void add_binary_cases(Cases& cases) {
  const auto signs = [](Shape shape) {
    return Input{.shape = std::move(shape), .differentiable = false, .signs = true};
  };
  const auto add_conv = [&](Input image, int size, int filters, int stride, int padding,
                            int binary_input) {
    const Shape filter{size, size, image.shape[3], filters};
    const bool large = image.shape[0] > 2;
    image.differentiable &= binary_input == 0;
    cases.push_back({"BinaryConv2D",
                     {image, fixed(filter), signs(filter)},
                     {{"stride", stride}, {"padding", padding}, {"binary_input", binary_input}},
                     large});
  };
  add_conv(integers({2, 6, 5, 2}, 256, DType::u8), 3, 2, 2, 1, 0);
  for (const int binary_input : {0, 1}) {
    add_conv(real({2, 5, 6, 2}), 3, 3, 1, 1, binary_input);
    add_conv(real({3, 6, 5, 37}), 3, 70, 2, 2, binary_input);
    cases.push_back(
        {"BinaryDense",
         {binary_input != 0 ? fixed({3, 37}) : real({3, 37}), fixed({37, 19}), signs({37, 19})},
         {{"binary_input", binary_input}}});
  }
  cases.push_back({"binarize", {fixed({3, 3, 5, 19})}});
  cases.push_back({"unpack_signs",
                   {integers({17}, 256, DType::u8), real({19}, 0, 1)},
                   {{"shape", Shape{7, 19}}}});
}

void add_applier_cases(Cases& cases) {
  const Input any = real({9155});
  const Input square = real({9155}, 1, 2);
  const Input scalar = real({}, 0.1, 1);
  cases.push_back({"assign", {any, any}});
  cases.push_back({"apply_target_move", {any, any, scalar, scalar}});
  const std::size_t first = cases.size();
  cases.push_back({"apply_sgd", {any, any, any, scalar, scalar}, {{"momentum", 0.9}}});
  cases.push_back({"apply_adam",
                   {any, square, any, any, scalar, scalar, scalar},
                   {{"beta1", 0.9}, {"beta2", 0.99}}});
  for (const char* form : {"tensorflow", "pytorch"}) {
    const Attributes settings{{"decay", 0.9}, {"momentum", 0.5}, {"epsilon", 0.1}, {"form", form}};
    cases.push_back({"apply_rmsprop", {any, square, any, any, scalar, scalar}, settings});
    cases.push_back(
        {"apply_centered_rmsprop", {any, square, any, any, any, scalar, scalar}, settings});
  }
  for (std::size_t i = first, end = cases.size(); i < end; ++i) {
    OpCase to_rows = cases[i];
    to_rows.op += "_to_rows";
    const auto scale = std::ranges::find(to_rows.inputs, Shape(), &Input::shape);
    for (Input& input : std::span(to_rows.inputs.begin(), scale)) input.shape = {997, 19};
    scale[-1].shape[0] = 3;
    to_rows.inputs.push_back(integers({3}, 1200));  // none twice, and some past the end
    cases.push_back(to_rows);
  }
}

}  // namespace

const std::vector<OpCase>& op_cases() {
  static const Cases all = [] {
    Cases cases;
    add_elementwise_cases(cases);
    add_arranging_cases(cases);
    add_product_cases(cases);
    add_image_cases(cases);
    add_binary_cases(cases);
    add_applier_cases(cases);
    return cases;
  }();
  return all;
}

std::vector<HostTensor> OpCase::make_inputs(DType real_type) const {
  Random random(7);
  std::vector<HostTensor> tensors;
  for (const Input& input : inputs) {
    std::vector<double> values(element_count(input.shape));
    for (double& value : values) {
      value = static_cast<float>(random.uniform(input.low, input.high));
      if (input.zeros > 0 && random.uniform(0, 1) < input.zeros) value = 0;
      if (input.whole || !is_real(input.dtype)) value = std::round(value);
      if (input.signs) value = value < 0 ? -0.5 : 0.5;
    }
    tensors.push_back(HostTensor::from_values(
        {input.dtype == DType::f32 ? real_type : input.dtype, input.shape}, values));
  }
  return tensors;
}

std::string OpCase::label() const {
  std::string text = op;
  for (const Input& input : inputs) text += " " + to_string(TensorType{input.dtype, input.shape});
  for (const auto& [name, value] : attributes.all()) {
    if (const auto* number = std::get_if<std::int64_t>(&value))
      text += " " + name + "=" + std::to_string(*number);
    if (const auto* word = std::get_if<std::string>(&value)) text += " " + *word;
  }
  return text;
}

BoundCase::BoundCase(const OpRegistry& ops, const OpCase& op_case, DType real_type)
    : inputs_(op_case.make_inputs(real_type)) {
  Call call{.attributes = op_case.attributes};
  for (HostTensor& input : inputs_) {
    call.inputs.push_back(input.type);
    addresses_.push_back(input.bytes.data());
  }
  ops.at(op_case.op).check(call);
  kernel_ = ops.at(op_case.op).bind(CpuDevice(), call);
  // All ones are NaN: a kernel that counts on zeroed memory gives itself away.
  output_ = HostTensor(call.output);
  std::ranges::fill(output_.bytes, std::byte{0xff});
  scratch_.assign(kernel_.scratch_bytes, std::byte{0xff});
}

std::vector<double> BoundCase::results() const {
  std::vector<double> all = output_.values();
  for (const HostTensor& input : inputs_) {
    const std::vector<double> values = input.values();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

}  // namespace troupe::test
