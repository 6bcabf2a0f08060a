#include "encoding.h"

#include <iconv.h>

#include <cstdint>
#include <optional>

#include "troupe/error.h"

namespace troupe {
namespace {

/// JSON starts with an ASCII character, so its zero bytes tell the encoding even without a mark.
const char* detect_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  const auto zero = [&](std::size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return "UTF-32BE";
  if (zero(2) && zero(3)) return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff"sv) || zero(0)) return "UTF-16BE";
  if (bytes.starts_with("\xff\xfe"sv) || zero(1)) return "UTF-16LE";
  return "UTF-8";
}

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t unwritten = text.size();
  iconv(converter, &from, &unread, &to, &unwritten);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  text.resize(text.size() - unwritten);
  return text;
}

}  // namespace

std::string decode_text(std::string bytes) {
  const std::string_view encoding = detect_encoding(bytes);
  std::optional<std::string> text = to_utf8(bytes, encoding.data());
  if (!text && encoding == "UTF-8") text = to_utf8(bytes, "CP1252");
  if (!text || text->find('\0') != std::string::npos) throw ConfigError("not a text file");

  std::string_view rest = *text;
  while (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  std::string result;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest.substr(i, 2) != "\r\n") result += rest[i] == '\r' ? '\n' : rest[i];
  }
  return result;
}

}  // namespace troupe
