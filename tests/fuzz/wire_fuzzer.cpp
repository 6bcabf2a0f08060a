// The entry point for libFuzzer; see `make fuzz`.
#include <cstdint>
#include <string_view>

#include "support/wire_reader.h"
#include "wire.h"

// An input is the hello's text, a zero byte, and the rest of the stream. The hello is framed here,
// since a mutation of its text would hardly ever mend its length.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::span<const std::byte> input = std::as_bytes(std::span(data, size));
  const auto end_of_hello = std::find(input.begin(), input.end(), std::byte{0});
  std::vector<std::byte> stream;
  if (end_of_hello != input.begin()) {
    troupe::wire::append(stream, {troupe::wire::Kind::hello, {input.begin(), end_of_hello}});
  }
  if (end_of_hello != input.end()) stream.insert(stream.end(), end_of_hello + 1, input.end());
  try {
    troupe::test::read_wire(stream, 1 + size % 97);
  } catch (const troupe::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
