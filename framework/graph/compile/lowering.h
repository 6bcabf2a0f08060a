// Turns a trace into a list of kernel calls on byte offsets. Nothing is allocated here, so the
// memory that a plan will take is known beforehand.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "forking.h"
#include "tiling.h"
#include "trace.h"

namespace troupe {

/// An offset in bytes into a flat buffer or, if `buffer` is empty, into the plan's arena.
struct Place {
  /// The buffer for values that exist for only one tile at a time. Its offsets are per row.
  static constexpr const char* kTile = "(tile)";

  std::string buffer;
  std::size_t offset = 0;
};

struct Value {
  Place place;
  TensorType type;
};

struct Instruction {
  const RegisteredOp* op;
  Call call;
  std::vector<Place> inputs;
  Place output;
  std::shared_ptr<const Region> region;  ///< Shared by a region's instructions; else null.
  std::shared_ptr<const Fork> fork;      ///< Shared by a fork's instructions; else null.
  unsigned lane = 0;
};

struct Lowered {
  struct Constant {
    Value value;
    std::vector<double> elements;  ///< One for each element, or one for all.
  };

  std::size_t arena_bytes = 0;
  std::size_t region_bytes = 0;  ///< A rough upper bound on the regions' memory beside the arena.
  std::vector<Constant> constants;
  std::vector<Instruction> setup;  ///< What depends on constants alone; see `Weights`.
  std::vector<std::vector<Instruction>> phases;
  std::map<std::string, Value, std::less<>> inputs;  ///< Only those that are used.
  std::vector<Value> outputs;
};

/// How values share the arena. Two kernels whose values take turns in one place cannot overlap, so
/// `apart` reuses only the largest blocks, whose kernels fill a GPU alone. It also starts every
/// value at a multiple of 16 bytes, for the GPU's wide loads. Only `tight` has regions and forks.
enum class Packing : std::uint8_t { tight, apart };

/// `steady` weights change only between runs, and seldom. What depends on them and on constants
/// alone then joins the set-up, which must be repeated after each change.
enum class Weights : std::uint8_t { changing, steady };

/// Keeps what the outputs and the writes need. Any run of consecutive phases may be repeated: what
/// the earlier ones computed stays in place. Throws if one phase writes a variable twice.
Lowered lower(const Trace& trace, const std::vector<Expr>& outputs,
              Packing packing = Packing::tight, Weights weights = Weights::changing);

}  // namespace troupe
