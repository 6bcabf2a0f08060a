// Checkpoints as safetensors files; docs/run-folder.md has the format.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "files.h"
#include "record_log.h"
#include "troupe/error.h"
#include "variable_store.h"

namespace troupe {

/// The digests of plug-ins and Python modules, by a name such as "module task".
using CodeDigests = std::map<std::string, std::string>;

struct Checkpoint {
  static constexpr int kFormatVersion = 1;

  NamedTensors tensors;
  std::string config;  ///< The run's resolved config.
  std::int64_t steps = 0;
  double seconds = 0;
  std::optional<double> score;      ///< These weights' score, by evaluation.metric.
  std::optional<RecordLog> replay;  ///< Saved beside the file, not in it.
  CodeDigests code;  ///< The code that trained the weights. Only `read_checkpoint` fills it in.
};
using CheckpointPtr = std::shared_ptr<const Checkpoint>;

/// The file is corrupt. Another checkpoint of the run may still be usable.
class DamagedCheckpoint : public Error {
 public:
  using Error::Error;
};

/// Writes as `Folder::write_partial` does. Throws `Error` if a value is not finite.
Path write_checkpoint(const Folder& folder, const Path& file, const Checkpoint& checkpoint,
                      const CodeDigests& code = {});

/// Throws `DamagedCheckpoint`, or `Error` if the file is unreadable or of a later format.
Checkpoint read_checkpoint(const File& file);
Checkpoint read_checkpoint(const Path& path);

}  // namespace troupe
