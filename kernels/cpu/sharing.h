#pragma once

namespace troupe {

/// Work in parts that may run in any order, at the same time.
struct SharedWork {
  static constexpr int kMostParts = 16;

  /// `body(part, thread)` must not throw. Parts that run at once have different thread indices,
  /// below `count`.
  template <class Body>
  SharedWork(int count, const Body& body)
      : parts(count), context(&body), run([](const void* of, int part, int thread) {
          (*static_cast<const Body*>(of))(part, thread);
        }) {}

  int parts;
  const void* context;
  void (*run)(const void* context, int part, int thread);
};

/// Returns once every part is done.
using Share = void (*)(const SharedWork& work);

}  // namespace troupe
