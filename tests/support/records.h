#pragma once

#include "example.h"
#include "support/process.h"
#include "tfrecord.h"

namespace troupe::test {

/// A file of steps for the environment "Counter", whose observations are `first` and the numbers
/// after it.
inline std::string numbered_steps(int first, int count) {
  std::string file;
  for (int i = first; i < first + count; ++i) {
    ExampleBuilder example;
    example.add("observation", static_cast<float>(i));
    example.add("action", std::int64_t{i % 2});
    append_record(file, example.finish());
  }
  return file;
}

}  // namespace troupe::test
