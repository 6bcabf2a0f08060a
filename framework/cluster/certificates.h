// A folder of certificates: ca.pem, and ROLE.pem with ROLE.key for the learner and for workers.
#pragma once

#include <cstdint>

#include "files.h"

struct ssl_ctx_st;

namespace troupe {

enum class Party : std::uint8_t { learner, worker };

/// Creates a certificate authority, signs the learner's and the workers' certificates, and discards
/// its key. Throws `ConfigError` rather than replace a file.
void write_certificates(const Path& folder);

/// Makes `context` show the party's certificate and demand the other party's, over TLS 1.3. Throws
/// `ConfigError`, naming the file, for whatever would make every handshake fail.
void use_certificates(ssl_ctx_st* context, const Path& folder, Party party);

}  // namespace troupe
