#include "targets/seatbelt/profile_reader.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "model/seatbelt.hpp"

namespace sandcast::targets {
namespace {

constexpr int max_nesting = 64;

// A symbol or string, or a list.
struct Expression {
  std::string atom;
  std::vector<Expression> items;
  std::size_t line = 0;

  std::string_view word(std::size_t at) const { return at < items.size() ? std::string_view(items[at].atom) : ""; }
};

class Parser {
 public:
  Parser(std::string_view text, const std::string& path) : rest_(text), path_(path) {}

  std::vector<Expression> list(int depth, std::size_t opened_at) {
    std::vector<Expression> items;
    while (!rest_.empty()) {
      const std::size_t line = line_;
      const char c = next();
      if (c == ')' && depth == 0) fail(line, "has a ) too many");
      if (c == ')') return items;
      if (c == '(' && depth == max_nesting) fail(line, "is nested too deeply");
      if (c == '(') {
        items.push_back({"", list(depth + 1, line), line});
      } else if (c == ';') {
        take_until("\n");
      } else if (c == '"' || (c == '#' && rest_.starts_with('"') && next() == '"')) {
        items.push_back({string(c == '"'), {}, line});
      } else if (c != ' ' && c != '\t' && c != '\n') {
        items.push_back({c + take_until(" \t\n()\";"), {}, line});
      }
    }
    if (depth > 0) fail(opened_at, "has a ( that is never closed");
    return items;
  }

 private:
  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw InputError({path_, line}, problem, "Mend that line, or export the profile again.");
  }

  char next() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }

  std::string take_until(std::string_view stops) {
    const auto taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return std::string(taken);
  }

  std::string string(bool has_escapes) {
    const std::size_t line = line_;
    for (std::string value; !rest_.empty();) {
      char c = next();
      if (c == '"') return value;
      if (c == '\\' && has_escapes && !rest_.empty()) {
        c = next();
        c = c == 'n' ? '\n' : c == 'r' ? '\r' : c == 't' ? '\t' : c;
      }
      value += c;
    }
    fail(line, "has a string that is never closed");
  }

  std::string_view rest_;
  const std::string& path_;
  std::size_t line_ = 1;
};

// Empty when the filter is not one path or one of our patterns.
std::string path_of(const Expression& filter) {
  const std::string_view value = filter.word(1);
  const std::string place = filter.word(0) == "regex"                                 ? seatbelt::pattern_of(value)
                            : text::is_one_of(filter.word(0), {"subpath", "literal"}) ? std::string(value)
                                                                                      : "";
  return path::is_absolute(place) ? without_private(path::normalize(place), Platform::macos) : "";
}

// A later rule overrides all earlier ones below it; among those that remain, the deepest is the last.
void override_with(const Entry& entry, Entries& same, Entries& opposite) {
  std::erase_if(opposite, [&](const Entry& earlier) { return path::is_within(earlier.value, entry.value); });
  same.push_back(entry);
}

class Interpreter {
 public:
  Interpreter(const Origin& origin, Enforced& enforced) : origin_(origin), enforced_(enforced) {}

  // False if the rule bears on what is forecast and was not understood.
  bool follow(const Expression& rule) {
    if (rule.word(0) == "version") return true;
    if (!text::is_one_of(rule.word(0), {"allow", "deny"})) return false;
    std::vector<const Expression*> filters;
    for (const auto& item : rule.items) {
      if (!item.items.empty() && item.word(0) != "with") filters.push_back(&item);
    }
    const Expression everything{.items = {{"subpath"}, {"/"}}};
    if (filters.empty()) filters.push_back(&everything);
    bool understood = true;
    for (std::size_t i = 1; !rule.word(i).empty(); ++i) {
      for (const Expression* filter : filters) {
        understood = apply(rule.word(0) == "allow", rule.word(i), *filter) && understood;
      }
    }
    return understood;
  }

 private:
  bool apply(bool allow, std::string_view operation, const Expression& filter) {
    if (operation == "default") return !allow;
    if (operation.starts_with("network")) return allow && network(operation, filter);
    if (allow)
      seatbelt::note_allowed(operation, std::string(filter.word(1)) + (filter.word(0).ends_with("-prefix") ? "*" : ""),
                             enforced_);
    if (!operation.starts_with("file") || operation == "file-ioctl" || operation == "file-read-metadata") return true;

    const Entry entry{path_of(filter), origin_, filter.word(0) == "literal"};
    const bool is_device = text::contains(filter.word(1).substr(0, 6), "/dev/");
    const bool is_pin =
        !allow && entry.is_file && text::is_one_of(operation, {"file-write-unlink", "file-write-create"});
    if (is_device || is_pin) return true;
    if (entry.value.empty() || !text::is_one_of(operation, {"file*", "file-read*", "file-write*"})) return false;
    FileRules& files = enforced_.files;
    if (operation != "file-write*") {
      allow ? override_with(entry, files.readable, files.hidden) : override_with(entry, files.hidden, files.readable);
    }
    if (operation != "file-read*") {
      allow ? override_with(entry, files.writable, files.read_only)
            : override_with(entry, files.read_only, files.writable);
    }
    return true;
  }

  bool network(std::string_view operation, const Expression& filter) {
    NetworkRules& network = enforced_.network;
    const bool goes_out = operation == "network-outbound";
    if (goes_out && filter.word(1) == "unix-socket" && filter.items.size() == 3) {
      const std::string socket = path_of(filter.items[2]);
      if (!socket.empty()) network.sockets.push_back({socket, origin_});
      return !socket.empty();
    }
    const auto address = text::split(filter.word(2), ':');
    if (operation == "network*" || filter.word(0) != (goes_out ? "remote" : "local") || filter.word(1) != "ip" ||
        address.size() != 2 || (goes_out && address[0] == "*" && address[1] != "*")) {
      return false;
    }
    if (goes_out && address[0] == "*") network.mode = NetworkRules::Mode::open;
    const Entry port{address[1] == "*" ? "0" : std::string(address[1]), origin_};
    if (operation != "network-inbound") (goes_out ? network.connect : network.listen).push_back(port);
    return true;
  }

  const Origin& origin_;
  Enforced& enforced_;
};

}  // namespace

void read_profile(std::string_view text, const Origin& origin, Enforced& enforced, GapList& gaps) {
  const std::string clean = text::clean(text);
  enforced.files = {.hidden = {{"/", origin}}, .deepest_wins = true};
  Interpreter interpreter(origin, enforced);
  for (const auto& rule : Parser(clean, origin.file).list(0, 1)) {
    if (interpreter.follow(rule)) continue;
    gaps.add("rule-not-read", "The forecast leaves out rules of the profile that sandcast cannot follow: {}.",
             fmt::format("line {}", rule.line));
  }
  std::erase_if(enforced.files.readable, [](const Entry& entry) { return entry.value == "/"; });
}

}  // namespace sandcast::targets
