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

/// Of plug-ins and Python modules, by a name such as "module task".
using CodeDigests = std::map<std::string, std::string>;

struct Checkpoint {
  static constexpr int kFormatVersion = 1;

  NamedTensors tensors;
  std::string config;  ///< As the run had resolved it.
  std::int64_t steps = 0;
  double seconds = 0;
  std::optional<double> score;      ///< Of these weights, by the config's evaluation.metric.
  std::optional<RecordLog> replay;  ///< Saved beside the file, not in it.
  CodeDigests code;  ///< That the weights were trained with. Only `read_checkpoint` fills it in.
};
using CheckpointPtr = std::shared_ptr<const Checkpoint>;

/// The file is not what was written. Another checkpoint may still serve.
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
