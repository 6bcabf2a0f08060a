#include "certificates.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <memory>

#include "troupe/error.h"

namespace troupe {
namespace {

namespace fs = std::filesystem;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Returns the reason for this thread's oldest OpenSSL error, and clears them all.
std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason is given";
}

void must(bool succeeded) {
  if (!succeeded) throw Error("cannot make the certificates: " + openssl_reason());
}

std::string stem_of(Party party) { return party == Party::learner ? "learner" : "worker"; }

struct Identity {
  /// Without an issuer, the identity is a self-signed certificate authority.
  Identity(const std::string& name, const Identity* issuer, const char* purpose) {
    constexpr long kDay = 86'400;
    X509* made = certificate.get();
    const Owned<BIGNUM> serial(BN_new(), BN_free);
    must(key && made != nullptr && serial && BN_rand(serial.get(), 127, 0, 0) == 1);
    const Identity& signer = issuer != nullptr ? *issuer : *this;
    // The clocks of a cluster may disagree, so it is valid from yesterday.
    must(X509_set_version(made, X509_VERSION_3) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) != nullptr &&
         X509_gmtime_adj(X509_getm_notBefore(made), -kDay) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(made), 3650 * kDay) != nullptr &&
         X509_set_pubkey(made, key.get()) == 1 &&
         X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                    0) == 1 &&
         X509_set_issuer_name(made, X509_get_subject_name(signer.certificate.get())) == 1);

    X509V3_CTX parties{};
    X509V3_set_ctx(&parties, signer.certificate.get(), made, nullptr, nullptr, 0);
    const auto extend = [&](int kind, const char* value) {
      const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &parties, kind, value),
                                            X509_EXTENSION_free);
      must(extension && X509_add_ext(made, extension.get(), -1) == 1);
    };
    extend(NID_subject_key_identifier, "hash");
    extend(NID_basic_constraints, issuer != nullptr ? "critical,CA:FALSE" : "critical,CA:TRUE");
    extend(NID_key_usage, issuer != nullptr ? "critical,digitalSignature" : "critical,keyCertSign");
    if (issuer != nullptr) {
      extend(NID_authority_key_identifier, "keyid");
      extend(NID_ext_key_usage, purpose);
    }
    must(X509_sign(made, signer.key.get(), EVP_sha256()) > 0);
  }

  std::string pem(bool of_key) const {
    const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
    must(memory && (of_key ? PEM_write_bio_PrivateKey(memory.get(), key.get(), nullptr, nullptr, 0,
                                                      nullptr, nullptr)
                           : PEM_write_bio_X509(memory.get(), certificate.get())) == 1);
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &text);
    return {text, static_cast<std::size_t>(size)};
  }

  Owned<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  Owned<X509> certificate{X509_new(), X509_free};
};

[[noreturn]] void refuse_file(const Path& file, const std::string& fault) {
  throw ConfigError(fmt::format("--certs: {} {}", file.string(), fault));
}

void require_readable(const Path& file) {
  if (access(file.c_str(), R_OK) != 0) {
    refuse_file(file,
                fmt::format("cannot be read: {}; copy it from the folder that troupe certs made",
                            std::strerror(errno)));
  }
  if (!fs::is_regular_file(file)) refuse_file(file, "is not a file");
}

/// Verifies this party's own certificate as the peer will.
void require_trusted(SSL_CTX* context, const Path& file, Party party) {
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(context, &chain);
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context),
                      SSL_CTX_get0_certificate(context), chain);
  X509_STORE_CTX_set_default(check.get(), party == Party::learner ? "ssl_server" : "ssl_client");
  if (X509_verify_cert(check.get()) == 1) return;
  ERR_clear_error();
  refuse_file(file,
              fmt::format("is not valid for a {} under the ca.pem beside it: {}", stem_of(party),
                          X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
}

}  // namespace

void write_certificates(const Path& folder) {
  const Identity authority("Troupe cluster", nullptr, nullptr);
  std::map<Path, std::string> files{{folder / "ca.pem", authority.pem(false)}};
  for (const Party party : {Party::learner, Party::worker}) {
    const Identity own("Troupe " + stem_of(party), &authority,
                       party == Party::learner ? "serverAuth" : "clientAuth");
    files[folder / (stem_of(party) + ".pem")] = own.pem(false);
    files[folder / (stem_of(party) + ".key")] = own.pem(true);
  }
  for (const auto& [path, text] : files) {
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(path, ignored))) continue;
    throw ConfigError(path.string() +
                      " exists, and machines may rely on it; choose another folder");
  }
  make_folders(folder);
  for (const auto& [path, text] : files) {
    File file(path, O_WRONLY | O_CREAT | O_EXCL, path.extension() == ".key" ? 0600 : 0644);
    file.write(text);
    file.sync();
  }
}

void use_certificates(SSL_CTX* context, const Path& folder, Party party) {
  const Path authority = folder / "ca.pem", own = folder / (stem_of(party) + ".pem"),
             key = folder / (stem_of(party) + ".key");
  for (const Path& file : {authority, own, key}) require_readable(file);
  if ((fs::status(key).permissions() & (fs::perms::group_all | fs::perms::others_all)) !=
      fs::perms::none) {
    refuse_file(key, "is open to other users; run chmod 600 on it");
  }
  // Without this, a key with a pass phrase would make OpenSSL prompt at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_load_verify_file(context, authority.c_str()) != 1) {
    refuse_file(authority, "is not a PEM certificate: " + openssl_reason());
  }
  if (SSL_CTX_use_certificate_chain_file(context, own.c_str()) != 1) {
    refuse_file(own, "is not a PEM certificate: " + openssl_reason());
  }
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    refuse_file(key, fmt::format("is not the unencrypted key of {}: {}", own.filename().string(),
                                 openssl_reason()));
  }
  require_trusted(context, own, party);
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_num_tickets(context, 0);
}

}  // namespace troupe
