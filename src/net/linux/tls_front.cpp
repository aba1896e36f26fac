#include "net/tls_front.hpp"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <atomic>

#include "model/host.hpp"
#include "net/shared_library.hpp"

namespace sandcast::net {
namespace {

constexpr long seconds_per_day = 86'400;
constexpr long days_valid = 365;

struct OpenSsl {
  SharedLibrary library{{"libssl.so.3"}, "OpenSSL 3"};
  SANDCAST_LOADED(ASN1_INTEGER_set);
  SANDCAST_LOADED(BIO_ctrl);
  SANDCAST_LOADED(BIO_free);
  SANDCAST_LOADED(BIO_new);
  SANDCAST_LOADED(BIO_s_mem);
  SANDCAST_LOADED(EVP_PKEY_Q_keygen);
  SANDCAST_LOADED(EVP_PKEY_free);
  SANDCAST_LOADED(EVP_sha256);
  SANDCAST_LOADED(PEM_write_bio_X509);
  SANDCAST_LOADED(SSL_CTX_free);
  SANDCAST_LOADED(SSL_CTX_new);
  SANDCAST_LOADED(SSL_CTX_set_num_tickets);
  SANDCAST_LOADED(SSL_accept);
  SANDCAST_LOADED(SSL_free);
  SANDCAST_LOADED(SSL_new);
  SANDCAST_LOADED(SSL_read_ex);
  SANDCAST_LOADED(SSL_set_fd);
  SANDCAST_LOADED(SSL_shutdown);
  SANDCAST_LOADED(SSL_use_PrivateKey);
  SANDCAST_LOADED(SSL_use_certificate);
  SANDCAST_LOADED(SSL_write_ex);
  SANDCAST_LOADED(TLS_server_method);
  SANDCAST_LOADED(X509V3_EXT_nconf);
  SANDCAST_LOADED(X509_EXTENSION_free);
  SANDCAST_LOADED(X509_NAME_add_entry_by_txt);
  SANDCAST_LOADED(X509_add_ext);
  SANDCAST_LOADED(X509_free);
  SANDCAST_LOADED(X509_get_issuer_name);
  SANDCAST_LOADED(X509_get_serialNumber);
  SANDCAST_LOADED(X509_get_subject_name);
  SANDCAST_LOADED(X509_getm_notAfter);
  SANDCAST_LOADED(X509_getm_notBefore);
  SANDCAST_LOADED(X509_gmtime_adj);
  SANDCAST_LOADED(X509_new);
  SANDCAST_LOADED(X509_set_pubkey);
  SANDCAST_LOADED(X509_set_version);
  SANDCAST_LOADED(X509_sign);
};

const OpenSsl& ssl() {
  static const OpenSsl loaded;
  return loaded;
}

template <class Object, class Result = void>
using Owned = std::unique_ptr<Object, Result (*)(Object*)>;

void require_ssl(bool succeeded) {
  if (!succeeded) throw StreamError("OpenSSL cannot make a certificate");
}

void set_name(X509_NAME* name, const char* common) {
  ssl().X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(common), -1, -1, 0);
}

Owned<X509> certificate(const char* subject, EVP_PKEY* key, EVP_PKEY* signer, const char* extension,
                        const std::string& value) {
  static std::atomic<long> serial = 0;
  Owned<X509> made(ssl().X509_new(), ssl().X509_free);
  const Owned<X509_EXTENSION> added(ssl().X509V3_EXT_nconf(nullptr, nullptr, extension, value.c_str()),
                                    ssl().X509_EXTENSION_free);
  require_ssl(made && added && key != nullptr && signer != nullptr);
  ssl().X509_set_version(made.get(), X509_VERSION_3);
  ssl().ASN1_INTEGER_set(ssl().X509_get_serialNumber(made.get()), ++serial);
  ssl().X509_gmtime_adj(ssl().X509_getm_notBefore(made.get()), -seconds_per_day);
  ssl().X509_gmtime_adj(ssl().X509_getm_notAfter(made.get()), days_valid * seconds_per_day);
  set_name(ssl().X509_get_subject_name(made.get()), subject);
  set_name(ssl().X509_get_issuer_name(made.get()), "sandcast");
  ssl().X509_set_pubkey(made.get(), key);
  ssl().X509_add_ext(made.get(), added.get(), -1);
  require_ssl(ssl().X509_sign(made.get(), signer, ssl().EVP_sha256()) > 0);
  return made;
}

Owned<EVP_PKEY> new_key() {
  return {ssl().EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), ssl().EVP_PKEY_free};
}

class TlsStream : public Stream {
 public:
  explicit TlsStream(Owned<SSL> session) : session_(std::move(session)) {}

  void write(std::string_view bytes) override {
    std::size_t written = 0;
    if (!bytes.empty() && ssl().SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written) != 1)
      throw StreamError("cannot write to the connection");
  }
  void finish() override { ssl().SSL_shutdown(session_.get()); }

 private:
  std::size_t receive(char* into, std::size_t most) override {
    std::size_t got = 0;
    return ssl().SSL_read_ex(session_.get(), into, most, &got) == 1 ? got : 0;
  }

  Owned<SSL> session_;
};

}  // namespace

struct TlsFront::Keys {
  Owned<EVP_PKEY> signer = new_key();
  Owned<EVP_PKEY> server = new_key();
  Owned<SSL_CTX> context{ssl().SSL_CTX_new(ssl().TLS_server_method()), ssl().SSL_CTX_free};
  std::string authority;
};

TlsFront::TlsFront() : keys_(std::make_unique<Keys>()) {
  EVP_PKEY* signer = keys_->signer.get();
  const auto root = certificate("sandcast", signer, signer, "basicConstraints", "critical,CA:TRUE");
  const Owned<BIO, int> pem(ssl().BIO_new(ssl().BIO_s_mem()), ssl().BIO_free);
  require_ssl(keys_->context && pem && ssl().PEM_write_bio_X509(pem.get(), root.get()) == 1);
  char* text = nullptr;
  const long size = ssl().BIO_ctrl(pem.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&text));
  keys_->authority.assign(text, static_cast<std::size_t>(size));
  ssl().SSL_CTX_set_num_tickets(keys_->context.get(), 0);
}

TlsFront::~TlsFront() = default;

const std::string& TlsFront::authority() const {
  return keys_->authority;
}

std::unique_ptr<Stream> TlsFront::accept(int socket, const std::string& host) const {
  if (!is_valid_host(host)) throw StreamError("not a host name");
  const std::string name = (classify_host(host) == HostClass::name ? "DNS:" : "IP:") + host;
  const auto leaf = certificate("sandcast's broker", keys_->server.get(), keys_->signer.get(), "subjectAltName", name);
  Owned<SSL> session(ssl().SSL_new(keys_->context.get()), ssl().SSL_free);
  if (!session || ssl().SSL_use_certificate(session.get(), leaf.get()) != 1 ||
      ssl().SSL_use_PrivateKey(session.get(), keys_->server.get()) != 1 ||
      ssl().SSL_set_fd(session.get(), socket) != 1 || ssl().SSL_accept(session.get()) != 1) {
    throw StreamError("the TLS handshake failed");
  }
  return std::make_unique<TlsStream>(std::move(session));
}

}  // namespace sandcast::net
