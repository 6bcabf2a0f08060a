#include <gmock/gmock.h>

#include "builtin_ops.h"
#include "support/graphs.h"

namespace troupe::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

OpRegistry with_blend() {
  OpRegistry ops;
  ops.add(Op{"blend", "(x: T, y: T, weight: T) -> T", {"mode"}, "", same_as_first});
  return ops;
}

TEST(OpRegistry, RefusesAKernelThatDisagreesWithItsOp) {
  OpRegistry ops = with_blend();
  for (const char* signature :
       {"(f32, f32) -> f32", "(f32, f64, f32) -> f32", "(i32, i32, i32) -> i32",
        "(f32, f32, f32) -> f64", "(f32...) -> f32", "(A, A, A) -> A"}) {
    EXPECT_THAT(error_of([&] {
                  ops.add(KernelDef{"blend", "cpu", signature});
                }),
                AllOf(HasSubstr("op blend"), HasSubstr("(x: T, y: T, weight: T) -> T"),
                      HasSubstr(signature)));
  }
  ops.add(KernelDef{"blend", "cpu", "(f64, f64, f64) -> f64"});
  EXPECT_EQ(ops.at("blend").kernels.size(), 1U);
}

TEST(OpRegistry, RefusesATakenNameAndBadSyntax) {
  OpRegistry ops = with_blend();
  EXPECT_THAT(error_of([&] {
                ops.add(Op{"blend", "(x: T) -> T", {}, "", same_as_first});
              }),
              HasSubstr("already registered"));
  for (const char* signature : {"x -> T", "(x: real) -> T", "(A..., A) -> A", "(inout T) -> T"}) {
    EXPECT_THAT(error_of([&] {
                  ops.add(Op{"other", signature, {}, "", same_as_first});
                }),
                HasSubstr("cannot read the signature"));
  }
}

TEST(OpRegistry, RefusesACallThatDisagreesWhenTheGraphIsBuilt) {
  const OpRegistry ops = with_blend();
  Workbench bench(ops);
  const Expr x = bench.feed({2}, {1, 2});
  EXPECT_THAT(error_of([&] {
                bench.trace.call("blend", {x, x}, {{"mode", 1}});
              }),
              HasSubstr("op blend is declared (x: T, y: T, weight: T) -> T but was called with "
                        "(f32[2], f32[2])"));
  EXPECT_THAT(error_of([&] {
                bench.trace.call("blend", {x, x, x}, {});
              }),
              HasSubstr("attribute mode"));
  EXPECT_THAT(error_of([&] { bench.trace.call("blnd", {x}, {}); }),
              HasSubstr("did you mean \"blend\""));
  const Expr blended = bench.trace.call("blend", {x, x, x}, {{"mode", 1}});
  EXPECT_THAT(error_of([&] { bench.value_of(blended); }),
              HasSubstr("no cpu kernel for (f32, f32, f32) -> f32"));
}

}  // namespace
}  // namespace troupe::test
