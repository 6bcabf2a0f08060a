#include <array>
#include <utility>

#include "module.h"

namespace troupe::cpu {
namespace {

template <class T, class Function, std::size_t... kInputs>
Kernel bind_elementwise(const Call& call) {
  const Index size = call.output.size();
  // An input with one element stands for that value everywhere.
  const std::array repeated{call.inputs[kInputs].size() != size...};
  return {[=](const Operands& operands) {
    const std::array from{operands.in<const T>(kInputs)...};
    const std::array first{Vector<T>(*from[kInputs])...};
    T* to = operands.out<T>();
    for_each_vector<T>(size, [=](Index i, Index count) {
      const auto input = [&](std::size_t k) {
        return repeated[k] ? first[k] : Lanes<T>::load(from[k] + i, count);
      };
      Lanes<T>::store(to + i, Function{}(input(kInputs)...), count);
    });
  }};
}

template <std::size_t... kInputs, class... Functions>
void add_functions(KernelTable& table, const char* signature, math::List<Functions...> /*ops*/) {
  const auto add = [&]<class Function>(Function) {
    table.add(Function::kName, signature, bind_elementwise<float, Function, kInputs...>,
              bind_elementwise<double, Function, kInputs...>);
  };
  (add(Functions{}), ...);
}

template <class To>
Kernel bind_cast(const Call& call) {
  const Index size = call.output.size();
  return with_type(call.inputs[0].dtype, [&]<class From>(From) {
    return Kernel{[=](const Operands& operands) {
      const From* from = operands.in<From>(0);
      To* to = operands.out<To>();
      for (Index i = 0; i < size; ++i) to[i] = static_cast<To>(+from[i]);
    }};
  });
}

}  // namespace

void add_elementwise_kernels(KernelTable& table) {
  add_functions<0>(table, "(T) -> T", math::UnaryOps{});
  add_functions<0, 1>(table, "(T, T) -> T", math::TwoOperandOps{});
  add_functions<0, 1, 2>(table, "(T, T, T) -> T", math::List<math::Where>{});
  table.add("cast", "(A) -> T", bind_cast<float>, bind_cast<double>);
  table.add("cast", "(A) -> i32", bind_cast<std::int32_t>);
}

}  // namespace troupe::cpu
