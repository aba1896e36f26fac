// What an audit can find. rules/findings.toml words each, in this order.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sandcast::audit {

enum class Severity : std::uint8_t { low, medium, high };
std::string_view name_of(Severity severity);
std::optional<Severity> severity_named(std::string_view name);

// The eight questions in order, then what belongs to none of them.
enum class Topic : std::uint8_t { isolation, files, network, extensions, secrets, escapes, disposal, exposure, upkeep };
inline constexpr std::size_t question_count = 8;
std::string_view name_of(Topic topic);
std::string_view question_of(Topic topic);

enum class Code : std::uint8_t {
  sandbox_off,
  config_rejected,
  fails_open,
  sandbox_weakened,
  commands_only,
  guard_open,
  broad_write,
  symlink_out,
  network_open,
  risky_host,
  upload_host,
  mcp_server,
  hook,
  browser,
  plugin,
  secret_file,
  secret_variable,
  file_tools_open,
  secret_in_config,
  dotenv_new_key,
  forge_changes,
  bypass_mode,
  silent_escape,
  broad_exclusion,
  unprompted_exclusion,
  model_approves,
  past_bypass,
  not_disposable,
  engine_socket,
  container_privileged,
  host_namespace,
  host_folder,
  identity_passed,
  production_identity,
  inert_rule,
  unused_grant,
  past_secret_read,
  past_guard_write,
  unreadable_file,
};
inline constexpr std::size_t code_count = static_cast<std::size_t>(Code::unreadable_file) + 1;

struct FindingKind {
  std::string name;
  Topic topic;
  Severity severity;
  std::string summary;
  std::string fix;
};
const FindingKind& kind_of(Code code);

// Holds names and paths, never the value of a secret.
struct Evidence {
  std::string text;
  std::string file;      // empty when no file says it
  std::size_t line = 0;  // 0: not known

  bool operator==(const Evidence&) const = default;
};

struct Finding {
  Code code = Code::sandbox_off;
  std::string subject;  // an agent, "Dev container", "Compose" or "Project"
  Severity severity = Severity::low;
  std::string fix;
  std::vector<Evidence> evidence;
};

// Where one piece of evidence calls for more, or less, than its kind does.
struct Advice {
  std::string fix;
  std::optional<Severity> severity;
};

// One subject's findings, one for each code.
class Findings {
 public:
  Findings() = default;
  // For a subject that `apply` cannot configure, `without_apply` stands in for the fixes that name it.
  explicit Findings(std::string subject, std::string without_apply = "")
      : subject_(std::move(subject)), without_apply_(std::move(without_apply)) {}

  // A finding takes the severity and fix of its gravest evidence, which comes first.
  void add(Code code, Evidence evidence, const Advice& advice = {});
  const Finding* find(Code code) const;
  void drop(Topic topic);

  const std::string& subject() const { return subject_; }
  const std::vector<Finding>& all() const { return all_; }

 private:
  std::string subject_;
  std::string without_apply_;
  std::vector<Finding> all_;
  std::set<std::tuple<Code, std::string, std::string, std::size_t>> seen_;  // each finding's evidence
};

// The subject of Compose services other than the dev container's, where no agent is known to run.
inline constexpr const char* compose_subject = "Compose";

}  // namespace sandcast::audit
