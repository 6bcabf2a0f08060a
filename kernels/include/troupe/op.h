// What an op is: a signature, a shape rule and a gradient, and a kernel for each device and type.
//
// A signature reads "(x: T, index: i32) -> T". A type is an element type, or a capital letter that
// stands for the same type wherever it appears; `T` stands for f32 or f64 only. "parts: A..." takes
// one or more inputs. "-> void" marks an op that changes its "inout" inputs in place.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "troupe/tensor.h"

namespace troupe {

class Expr;
struct Backward;

/// The settings of one call of an op, fixed when the graph is built.
class Attributes {
 public:
  using Value = std::variant<std::int64_t, double, std::string, Shape>;
  using Map = std::map<std::string, Value, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> values) : values_(values) {}
  explicit Attributes(Map values) : values_(std::move(values)) {}

  /// Each throws if the attribute is absent or of another kind. An integer is a number too.
  std::int64_t integer(std::string_view name) const;
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Shape& shape(std::string_view name) const;

  const Map& all() const { return values_; }
  bool operator==(const Attributes&) const = default;

 private:
  Map values_;
};

/// One call of an op, as its shape rule and its kernel see it.
struct Call {
  std::vector<TensorType> inputs;
  Attributes attributes;
  TensorType output;  ///< Not yet set when the shape rule runs.
};

/// Says that a call can be made for a few of its rows at a time. The CPU then runs it on all
/// threads at once, in tiles that stay in the cache. A row is an index along the first axis.
struct RowSplit {
  /// For each input, whether it is cut into rows. If not, every tile reads all of it.
  std::vector<bool> cut;
  bool sums = false;      ///< Whether the result is a sum over the rows. If not, it is cut too.
  bool in_place = false;  ///< Whether the CPU kernel may write over an input of the result's type.
};

struct Op {
  std::string name;
  std::string signature;
  std::vector<std::string> attributes;
  std::string help;
  /// Gives the output's type, or throws `Error` saying what does not fit.
  std::function<TensorType(const Call&)> shape_rule;
  /// Gives the gradient for one input, or an empty `Expr` where it is zero. Null if there is none.
  Expr (*gradient)(const Backward& backward, int input) = nullptr;
  /// Builds the same result from built-in ops. Exported policies use this in place of the op.
  Expr (*portable)(const std::vector<Expr>& inputs, const Attributes& attributes) = nullptr;
  /// Leave it null, or return nothing, if the rows depend on each other or on their number.
  /// Otherwise the CPU kernel is bound for a tile's rows, and several threads may run it at once.
  std::optional<RowSplit> (*row_split)(const Call& call) = nullptr;
  /// Estimates a call's multiply-adds, which decide whether threads or a GPU are worth their
  /// overhead. If it is null, each element of the result counts as one.
  double (*multiply_adds)(const Call& call) = nullptr;
};

/// The device addresses that a kernel works on. The output overlaps no input.
struct Operands {
  void* const* inputs = nullptr;
  void* output = nullptr;
  void* scratch = nullptr;  ///< 64-byte aligned; its content does not last between runs.
  void* stream = nullptr;   ///< On a GPU, the `cudaStream_t` that all work must go to.

  template <class T>
  T* in(std::size_t index) const {
    return static_cast<T*>(inputs[index]);
  }
  template <class T>
  T* out() const {
    return static_cast<T*>(output);
  }
};

/// A kernel bound to one call. `run` must not allocate, and on the CPU must not throw. On a GPU it
/// is called to be captured in a CUDA graph, and throws if a launch fails.
struct Kernel {
  std::function<void(const Operands&)> run;
  std::size_t scratch_bytes = 0;
};

struct KernelDef {
  std::string op;
  std::string device;     ///< "cpu" or "cuda".
  std::string signature;  ///< The types that it handles, such as "(f32, i32) -> f32".
  std::function<Kernel(const Call&)> bind;
};

}  // namespace troupe
