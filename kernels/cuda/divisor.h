#pragma once

#include <bit>
#include <cstdint>

namespace troupe::cuda {

/// Divides numbers in [0, 2^31) by a multiplication, as a GPU has no integer division.
class Divisor {
 public:
  struct Parts {
    int quotient, remainder;
  };

  Divisor() = default;
  explicit Divisor(std::int64_t value)
      : value_(static_cast<int>(value)),
        shift_(31 + std::bit_width(static_cast<std::uint32_t>(value - 1))),
        // Rounded up by less than 1, which moves a quotient by less than 1 / value.
        reciprocal_(
            static_cast<std::uint32_t>(((std::uint64_t{1} << shift_) + value - 1) / value)) {}

  constexpr int value() const { return value_; }
  constexpr Parts split(int number) const {
    const auto quotient =
        static_cast<int>(std::uint64_t{static_cast<std::uint32_t>(number)} * reciprocal_ >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  int value_, shift_;
  std::uint32_t reciprocal_;
};

}  // namespace troupe::cuda
