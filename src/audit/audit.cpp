#include "audit/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "audit/containers.hpp"
#include "audit/machine.hpp"
#include "audit/reach.hpp"
#include "base/path.hpp"
#include "policy/dotenv.hpp"

namespace sandcast::audit {
namespace {

constexpr std::size_t max_named = 4;

using Noun = std::pair<Code, std::string_view>;

// "2 MCP servers, 1 hook", or `otherwise`.
std::string counts(const Findings& findings, std::initializer_list<Noun> nouns, std::string_view otherwise) {
  Strings parts;
  for (const auto& [code, noun] : nouns) {
    if (const Finding* found = findings.find(code)) parts.push_back(text::counted(found->evidence.size(), noun));
  }
  return parts.empty() ? std::string(otherwise) : text::join(parts, ", ") + ".";
}

std::string files_answer(const Setup& setup, const Site& site) {
  if (setup.boundary == Boundary::none) return "Everything that you can.";
  const FileRules& files = setup.enforced.files;
  Strings writable;
  if (files.write(site.workspace).allowed) writable.emplace_back("the project");
  for (const auto& entry : files.writable) {
    const bool is_named = path::is_within(entry.value, site.workspace) && files.write(site.workspace).allowed;
    if (!is_named && !entry.value.starts_with("/dev/")) text::add_once(writable, site.portable(entry.value));
  }
  const std::string reads = !files.read(site.home).allowed ? "nothing in your home but what is listed"
                            : files.hidden.empty()         ? "the whole disk"
                                                   : "the whole disk but " + text::counted(files.hidden.size(), "path");
  return fmt::format("Reads {}. Writes {}.", reads, writable.empty() ? "nothing" : text::some_of(writable, max_named));
}

std::string network_answer(const Setup& setup) {
  const NetworkRules& network = setup.enforced.network;
  if (setup.findings.find(Code::network_open) != nullptr) return "Open.";
  if (network.mode == NetworkRules::Mode::closed || network.allowed.empty()) return "Closed, with no host allowed.";
  Strings uploads;
  for (const auto code : {Code::risky_host, Code::upload_host}) {
    if (const Finding* found = setup.findings.find(code)) {
      for (const auto& evidence : found->evidence) uploads.push_back(evidence.text.substr(0, evidence.text.find(' ')));
    }
  }
  return fmt::format("Closed but for {}. {}", text::counted(network.allowed.size(), "host"),
                     uploads.empty() ? "None is known to take uploads, though a package registry often does."
                                     : "Data could leave through " + text::some_of(uploads, max_named) + ".");
}

std::string secrets_answer(const Findings& findings) {
  Strings names;
  for (const auto code : {Code::secret_variable, Code::secret_file}) {
    if (const Finding* found = findings.find(code)) {
      for (const auto& evidence : found->evidence) names.push_back(evidence.text.substr(0, evidence.text.find(" (")));
    }
  }
  const bool to_tools = findings.find(Code::file_tools_open) != nullptr;
  return (names.empty() ? "None of the known kinds, to commands." : text::some_of(names, max_named) + ".") +
         (to_tools ? " Its file tools have no rule against some that commands cannot read." : "");
}

std::string exposure_answer(const Findings& findings) {
  return counts(findings,
                {{Code::engine_socket, "engine socket"},
                 {Code::container_privileged, "extra privilege"},
                 {Code::host_namespace, "shared namespace"},
                 {Code::host_folder, "host folder"},
                 {Code::identity_passed, "passed credential"},
                 {Code::production_identity, "production login"}},
                "None found.");
}

class Auditor {
 public:
  Auditor(const AuditInputs& request, const Disk& disk)
      : request_(request),
        site_(request.site),
        disk_(disk),
        containers_(review_containers(site_, disk, request.guards)),
        enclosure_(enclosure_of(site_, disk)) {}

  Audit run() {
    audit_.site = site_;
    audit_.calls = request_.past.calls.size();
    audit_.in_dev_container = enclosure_ && enclosure_->is_dev_container;
    for (const auto& target : targets()) review_agent(targets::target_named(target));
    review_other_histories();
    review_project();
    std::stable_sort(audit_.findings.begin(), audit_.findings.end(), [](const Finding& a, const Finding& b) {
      return a.severity != b.severity ? a.severity > b.severity : a.code < b.code;
    });
    return std::move(audit_);
  }

 private:
  Strings targets() const {
    if (!request_.target.empty()) return {request_.target};
    Strings used;
    for (const auto& name : audited_targets()) {
      const targets::Target& target = targets::target_named(name);
      const auto is_its_call = [&](const PastCall& each) { return each.call->agent == target.traits().agent; };
      const auto& calls = request_.past.calls;
      if (target.is_in_use(site_, disk_) || std::any_of(calls.begin(), calls.end(), is_its_call)) used.push_back(name);
    }
    return used.empty() ? Strings{audited_targets().front()} : used;
  }

  void answer(Topic topic, const std::string& subject, std::string text) {
    audit_.answers.at(static_cast<std::size_t>(topic)).push_back({subject, std::move(text)});
  }

  void take(const Findings& findings) {
    audit_.findings.insert(audit_.findings.end(), findings.all().begin(), findings.all().end());
  }

  void review_agent(const targets::Target& target) {
    Setup setup = read_setup(target, site_, disk_);
    Findings& findings = setup.findings;
    review_reach(setup, site_, disk_, request_.guards);
    review_grants(setup, request_.past, site_, disk_);
    if (const auto agent = target.traits().agent) review_past(findings, *agent, request_.past, site_, request_.guards);
    const std::string title = findings.subject();
    const AgentSummary summary{.title = title,
                               .wrapped = setup.boundary == Boundary::agent || enclosure_,
                               .disposable = setup.disposable || enclosure_,
                               .own_kernel = setup.own_kernel || (enclosure_ && enclosure_->own_kernel) ||
                                             (audit_.in_dev_container && containers_.own_kernel)};
    if (setup.boundary == Boundary::commands && !summary.wrapped) {
      findings.add(Code::commands_only, {"file tools, MCP servers and hooks run with your rights"});
    }
    if (!summary.disposable) findings.add(Code::not_disposable, {"no container or throwaway machine was found"});

    answer(Topic::isolation, title, setup.isolation);
    answer(Topic::files, title, files_answer(setup, site_));
    answer(Topic::network, title, network_answer(setup));
    answer(Topic::extensions, title,
           counts(findings,
                  {{Code::mcp_server, "MCP server"},
                   {Code::hook, "hook"},
                   {Code::browser, "browser or web tool"},
                   {Code::plugin, "plugin"}},
                  "None found."));
    answer(Topic::secrets, title, secrets_answer(findings));
    answer(Topic::escapes, title, setup.escapes);
    answer(Topic::disposal, title,
           setup.disposable ? "Yes: each session gets a new container. Changes to mounted folders stay."
           : enclosure_     ? "This is " + enclosure_->what +
                              ": yes, if you throw it away afterwards. Changes to mounted folders stay."
                        : "No: changes to the project and to caches stay.");
    answer(Topic::exposure, title, exposure_answer(findings));
    for (const auto& file : setup.files) text::add_once(audit_.files, file);
    audit_.agents.push_back(summary);
    take(findings);
  }

  // Agents whose configs are not audited still have a past.
  void review_other_histories() {
    const bool wraps_any = !request_.target.empty() && !targets::target_named(request_.target).traits().agent;
    for (const auto& traits : agents()) {
      if (!wraps_any && (!request_.target.empty() || text::is_one_of(traits.name, audited_targets()))) continue;
      Findings findings{std::string(traits.title)};
      review_past(findings, traits.agent, request_.past, site_, request_.guards);
      take(findings);
    }
  }

  void review_project() {
    if (enclosure_) {
      answer(Topic::isolation, "This machine",
             fmt::format("Is {} ({}), which encloses any agent started here. The answers below are about its inside.",
                         enclosure_->what, enclosure_->sign));
    }
    if (containers_.has_dev_container && !audit_.in_dev_container) {
      answer(Topic::isolation, containers_.dev_container.subject(),
             "Would enclose the whole agent. If you start it there, run the audit there too.");
    }
    if (containers_.has_dev_container) {
      answer(Topic::exposure, containers_.dev_container.subject(), exposure_answer(containers_.dev_container));
    }
    const auto is_compose = [](const std::string& file) { return !file.ends_with(".json"); };
    if (std::any_of(containers_.files.begin(), containers_.files.end(), is_compose)) {
      answer(Topic::exposure, compose_subject, exposure_answer(containers_.compose));
    }
    audit_.files.insert(audit_.files.end(), containers_.files.begin(), containers_.files.end());
    take(containers_.dev_container);
    take(containers_.compose);
    Findings project("Project");
    review_symlinks(project, site_, disk_, request_.guards);
    for (const auto& opened : request_.opened) review_dotenv(project, opened);

    take(project);
  }

  void review_dotenv(Findings& findings, const Rule& opened) const {
    const Strings shown = policy::shown_keys(opened, site_, disk_).value_or(Strings());
    for (const auto& key : policy::credential_keys(opened, site_, disk_)) {
      if (!text::is_one_of(key, shown))
        findings.add(Code::dotenv_new_key,
                     {fmt::format("{} ({})", key, opened.portable_id()), opened.absolute_target(site_)});
    }
  }

  const AuditInputs& request_;
  const Site& site_;
  const Disk& disk_;
  Containers containers_;
  std::optional<Enclosure> enclosure_;
  Audit audit_;
};

}  // namespace

Audit run_audit(const AuditInputs& request, const Disk& disk) {
  return Auditor(request, disk).run();
}

AuditInputs inputs_from(const analysis::ProjectAnalysis& analysed) {
  AuditInputs request{.site = analysed.site(), .target = analysed.options().target};
  request.guards = analysed.proposal().policy.only(Effect::guard);
  request.opened = analysed.in_force().portable.of(RuleKind::dotenv);
  // An edit that takes one out of sandcast.toml closes nothing until it is applied.
  if (const auto& stored = analysed.project_policy(); stored && stored->last_accepted)
    request.opened = stored->last_accepted->policy.of(RuleKind::dotenv);
  for (const std::size_t call : analysed.ran()) {
    request.past.calls.push_back({&analysed.history().calls[call], &analysed.inference_of(call)});
  }
  request.past.file_tool_uses = analysed.history().file_tool_uses;
  return request;
}

}  // namespace sandcast::audit
