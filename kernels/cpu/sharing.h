#pragma once

namespace troupe {

/// Work in parts that may run in any order, at the same time.
struct SharedWork {
  static constexpr int kMostParts = 16;

  /// `body(part, seat)` must not throw. Parts that run at once have different seats, below `count`.
  template <class Body>
  SharedWork(int count, const Body& body)
      : parts(count), context(&body), run([](const void* of, int part, int seat) {
          (*static_cast<const Body*>(of))(part, seat);
        }) {}

  int parts;
  const void* context;
  void (*run)(const void* context, int part, int seat);
};

/// Returns once every part is done.
using Share = void (*)(const SharedWork& work);

}  // namespace troupe
