// The bytes here are written out from docs/protocol.md.
#include "wire.h"

#include "batch_memory.h"
#include "support/fuzz.h"
#include "support/wire_reader.h"

namespace troupe::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

std::string framed(char kind, const std::string& body) {
  return std::string{static_cast<char>(body.size()),
                     static_cast<char>(body.size() >> 8),
                     0,
                     0,
                     kind,
                     0,
                     0,
                     0} +
         body;
}

const std::string kHello = R"({"protocol": 1, "envs": 2, "spec": {
  "observation": {"type": "dict", "parts": {
    "z": {"type": "box", "shape": [2], "dtype": "u8", "low": 0, "high": [9, 255]},
    "a": {"type": "tuple", "parts": [{"type": "discrete", "count": 3, "start": -1}]}}},
  "action": {"type": "multi_discrete", "counts": [2], "starts": [5]},
  "time_limit": 7, "action_masks": true, "metrics": ["wins"]}})";
const std::string kResults =
    "\0\0\0\0\0\0\xf0\x3f"
    "\0\0\0\0\0\0\0\xc0"  // the rewards 1 and -2
    "\0\0\0\0\0\0\0\0"
    "\0\0\0\0\0\0\xe0\x3f"                             // the metrics 0 and 0.5
    "\x01\x02"                                         // terminated; truncated
    "\x01\x02\x03\x04"                                 // z
    "\x01\0\0\0\xff\xff\xff\xff"                       // a
    "\x01\0\0\x01"s;                                   // the masks
const std::string kCommands = std::string(16, '\0') +  // the seeds
                              "\0\0\0\0\x06\0\0\0"     // the actions
                              "\0\x01"s;               // nothing; a step

wire::Hello hello_from(const std::string& text) {
  return wire::Hello::read({wire::Kind::hello, bytes_of(text)});
}

TEST(Wire, ResultsAreReadAndWrittenAsTheManualSays) {
  const wire::Hello hello = hello_from(kHello);
  const wire::Format format(hello, false);
  BatchMemory memory(hello.spec, 2);
  memory.at_work = {0, 1};
  std::vector<double> metrics(2);
  format.read_results({wire::Kind::results, bytes_of(kResults)}, {}, memory, metrics);
  EXPECT_TRUE(memory.outcome(0).terminated && !memory.outcome(0).truncated);
  EXPECT_TRUE(memory.outcome(1).truncated && !memory.outcome(1).terminated);
  EXPECT_EQ(memory.outcome(1).reward, -2);
  EXPECT_THAT(metrics, ElementsAre(0, 0.5));
  EXPECT_EQ(memory.observation(1).field<std::uint8_t>(0)[0], 3);
  EXPECT_EQ(memory.observation(1).field<std::int32_t>(1)[0], -1);
  EXPECT_EQ(memory.observation(1).action_mask()[1], 1);

  std::vector<std::byte> written(format.results_bytes());
  for (const int env : memory.at_work) {
    format.write_result(env, memory.outcome(env), std::span(metrics).subspan(env, 1),
                        memory.observation(env), written, {});
  }
  EXPECT_TRUE(std::ranges::equal(written, bytes_of(kResults)));
}

TEST(Wire, CommandsAreWrittenAsTheManualSays) {
  const wire::Hello hello = hello_from(kHello);
  const wire::Format format(hello, false);
  BatchMemory memory(hello.spec, 2);
  memory.commands.choices = {5, 6};
  memory.at_work = {1};
  std::vector<std::byte> written(format.commands_bytes());
  format.write_commands(wire::Command::step, memory, written);
  EXPECT_TRUE(std::ranges::equal(written, bytes_of(kCommands)));
}

TEST(Wire, AStreamMayArriveInPiecesOfAnySize) {
  std::string stream = framed(2, kHello);
  for (int i = 0; i < 200; ++i) stream += framed(3, kCommands) + framed(4, kResults);
  for (const std::size_t piece : {1, 7, 8, 9, 4096, 100000}) {
    EXPECT_EQ(read_wire(bytes_of(stream), piece), 401) << piece;
  }
}

TEST(Wire, WhatBreaksTheProtocolIsNamed) {
  const auto refusal = [](const std::string& stream) {
    return error_of([&] { read_wire(bytes_of(stream), 64); });
  };
  const auto with = [&](const std::string& from, const std::string& to) {
    return refusal(framed(2, std::string(kHello).replace(kHello.find(from), from.size(), to)));
  };
  EXPECT_THAT(refusal("GET / HTTP/1.1\r\n"), HasSubstr("not a message of Troupe's protocol"));
  EXPECT_THAT(refusal("\xff\xff\xff\xff\x02\0\0\0"s),
              HasSubstr("announced a message of 4294967295"));
  EXPECT_THAT(refusal(framed(4, kResults)), HasSubstr("results where hello was due"));
  EXPECT_THAT(refusal(framed(2, kHello) + framed(4, kResults + "x")),
              HasSubstr("51 bytes, but its spec calls for 50"));
  EXPECT_THAT(refusal(framed(2, kHello) + framed(4, std::string(50, '\x04'))),
              HasSubstr("the flags 4"));
  EXPECT_THAT(refusal(framed(5, "ab")), HasSubstr("cut short"));
  EXPECT_THAT(with("\"protocol\": 1", "\"protocol\": 2"), HasSubstr("version 2"));
  EXPECT_THAT(with("\"envs\": 2", "\"envs\": 0"), HasSubstr("from 1 to"));
  EXPECT_THAT(with("\"count\"", "\"cuont\""), HasSubstr("did you mean \"count\""));
  std::string bulky = "[{}";  // hours of work for a parser that takes quadratic time
  for (int i = 0; i < 1000000; ++i) bulky += ",{}";
  EXPECT_THAT(error_of([&] { hello_from(bulky + "]"); }), HasSubstr("lacks \"protocol\""));
  EXPECT_THAT(with("[2]", "[65536, 65536]"), HasSubstr("over the limit"));
}

using WireFuzz = FuzzTest;

TEST_F(WireFuzz, TheParser) {
  fuzz(3000, [&] {
    const int target = random_.below(4);
    const auto part = [&](int index, const std::string& text) {
      return index == target ? mutated(text) : text;
    };
    const std::string stream = framed(2, part(0, kHello)) + framed(3, part(1, kCommands)) +
                               framed(4, part(2, kResults)) + framed(5, "\0\0\0\0boom"s);
    read_wire(bytes_of(part(3, stream)), 1 + random_.below(200));
  });
}

}  // namespace
}  // namespace troupe::test
