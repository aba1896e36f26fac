#include "audit/containers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "audit/document.hpp"
#include "audit/identities.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "model/enforced.hpp"

namespace sandcast::audit {
namespace {

constexpr std::size_t max_compose_files = 100;

bool is_on(const Node& value) {
  return text::is_one_of(text::lower(value.text), {"true", "yes", "on"});
}

// A list's items, or a lone string as a list of one.
std::vector<Node> each_of(const Node& value) {
  return value.kind == Node::Kind::string ? std::vector{value} : value.items;
}

// Judges the settings of one container, however its file spells them.
class Container {
 public:
  Container(const Site& site, const Policy& guards, const Document& file, std::string name, Findings& findings)
      : site_(site), guards_(guards), file_(file), name_(std::move(name)), findings_(findings) {}

  bool own_kernel() const { return own_kernel_; }

  void note(Code code, const Node& at, std::string_view what, const Advice& advice = {}) {
    findings_.add(code, file_.about(at, fmt::format("{} {}", name_, what)), advice);
  }

  // `option` is as `docker run` spells it, without dashes.
  void setting(std::string_view option, const std::string& value, const Node& at) {
    const std::string lower = text::lower(value);
    if (option == "privileged" && lower != "false") {
      note(Code::container_privileged, at, "is privileged");
    } else if (option == "cap-add") {
      const std::string_view name = std::string_view(lower).substr(lower.starts_with("cap_") ? 4 : 0);
      if (text::is_one_of(name, {"all", "sys_admin", "sys_module", "sys_rawio", "dac_read_search", "bpf"})) {
        note(Code::container_privileged, at, "has the capability " + value);
      }
    } else if (option == "security-opt" && (lower.ends_with("unconfined") || lower.ends_with("disable"))) {
      note(Code::container_privileged, at, "sets " + value, {.severity = Severity::medium});
    } else if (text::is_one_of(option, {"network", "net", "pid", "ipc", "userns", "cgroupns"}) && lower == "host") {
      note(Code::host_namespace, at, fmt::format("shares the host's {} namespace", option));
    } else if (option == "runtime") {
      own_kernel_ = text::contains(lower, "runsc") || text::contains(lower, "kata") || text::contains(lower, "krun");
    } else if (option == "v" || option == "volume") {
      short_mount(value, at);
    } else if (option == "mount") {
      long_mount(value, at);
    } else if (option == "e" || option == "env") {
      const auto equals = value.find('=');
      variable(value.substr(0, equals), equals == npos ? "" : value.substr(equals + 1), at);
    } else if (option == "env-file" && names_production(path::basename(value))) {
      note(Code::production_identity, at, "loads " + value);
    }
  }

  // An empty value is taken from the host's variable of that name.
  void variable(const std::string& name, const std::string& value, const Node& at) {
    if (name == "DOCKER_HOST" && (value.empty() || text::contains(value, "host.docker.internal"))) {
      note(Code::engine_socket, at, "is pointed at the host's engine by DOCKER_HOST");
    }
    const auto reference = std::string_view(value).substr(std::min(value.find('$'), value.size()));
    const std::string source = text::replace_all(reference, "localEnv:", "");
    const auto first = std::min(source.find_first_not_of("${"), source.size());
    const std::string passed = value.empty() ? name : source.substr(first, source.find_first_of(":-?}", first) - first);
    const bool is_passed = !passed.empty() && (is_secret_name(name) || is_secret_name(passed));
    if (is_passed) note(Code::identity_passed, at, "gets the host's " + passed);
    // A literal password in a Compose file is nearly always a dummy, so only a known shape of token counts.
    const bool is_literal = reference.empty() && !text::contains(value, "://") && mask_secrets(value) != value;
    if (is_literal) note(Code::secret_in_config, at, "has the value of " + name);
    const bool selects = text::is_one_of(name, {"AWS_PROFILE", "KUBECONFIG", "CLOUDSDK_CORE_PROJECT"});
    if ((selects && names_production(value)) || ((is_passed || is_literal) && names_production(name + " " + passed))) {
      note(Code::production_identity, at, "sets " + name + " for production");
    }
  }

  void mount(const std::string& written, bool read_only, const Node& at) {
    if (text::contains(written, "SSH_AUTH_SOCK") || written.ends_with("ssh-auth.sock")) {
      note(Code::identity_passed, at, "mounts your SSH agent");
      return;
    }
    const std::string source = expanded(written);
    const bool is_path = source.starts_with('/') || source.starts_with('.') || source.starts_with('~');
    if (!is_path && !source.starts_with('$')) return;  // a named volume
    const std::string place =
        source.starts_with('.') ? path::join(path::parent(file_.path), source) : site_.absolute(source);
    if (is_engine_socket(place) || text::contains(written, "DOCKER_SOCK")) {
      note(Code::engine_socket, at, "mounts " + written);
      if (text::contains(text::lower(written), "sock")) return;
    }
    if (!is_path) {
      note(Code::host_folder, at, "mounts " + written + ", which could be any folder", {.severity = Severity::low});
    } else if (!path::is_within(place, site_.project())) {
      host_folder(place, read_only, at);
    }
  }

  // A table with `source`, as both formats have it.
  void table_mount(const Node& table) {
    if (!text::is_one_of(table["type"].text, {"volume", "tmpfs"})) {
      mount(table["source"].text, is_on(table["read_only"]) || is_on(table["readonly"]), table);
    }
  }

 private:
  std::string expanded(std::string source) const {
    // ${NAME:-default} is its default unless someone sets it.
    if (const auto dash = source.find(":-"); source.starts_with("${") && dash < source.find('}')) {
      source = source.starts_with("${HOME:") ? "~" + source.substr(std::min(source.find('}'), source.size() - 1) + 1)
                                             : text::replace_all(source.substr(dash + 2), "}", "");
    }
    for (const auto* home : {"${localEnv:HOME}", "${env:HOME}", "${HOME}", "$HOME"}) {
      source = text::replace_all(source, home, "~");
    }
    for (const auto* here : {"${localWorkspaceFolder}", "${PWD}", "$PWD"}) {
      source = text::replace_all(source, here, site_.project());
    }
    // Written beside HOME so that one of the two is set on every system.
    return text::replace_all(text::replace_all(source, "${localEnv:USERPROFILE}", ""), "${env:USERPROFILE}", "");
  }

  // "SOURCE:TARGET[:OPTIONS]", where a colon within ${...} divides nothing.
  void short_mount(const std::string& spec, const Node& at) {
    std::size_t colon = 0;
    while (colon < spec.size() && spec[colon] != ':') {
      colon = spec.compare(colon, 2, "${") == 0 ? spec.find('}', colon) : colon + 1;
    }
    if (colon >= spec.size()) return;
    const auto options = text::split(std::string_view(spec).substr(spec.rfind(':') + 1), ',');
    mount(spec.substr(0, colon), std::count(options.begin(), options.end(), "ro") > 0, at);
  }

  // "source=...,target=...,type=bind,readonly"
  void long_mount(const std::string& spec, const Node& at) {
    std::string source;
    bool read_only = false;
    for (const auto untrimmed : text::split(spec, ',')) {
      const auto field = text::trim(untrimmed);
      if (field == "type=volume" || field == "type=tmpfs") return;
      if (field.starts_with("source=") || field.starts_with("src=")) source = field.substr(field.find('=') + 1);
      read_only = read_only || text::is_one_of(field, {"ro", "readonly", "ro=true", "readonly=true"});
    }
    mount(source, read_only, at);
  }

  void host_folder(const std::string& place, bool read_only, const Node& at) {
    if (text::is_one_of(place, {"/etc/localtime", "/etc/timezone", "/dev/null"})) return;
    bool has_secret = false;
    bool has_code = false;
    for (const auto& guard : guards_.rules()) {
      const std::string guarded = guard.absolute_target(site_);
      if (!guard.has_path() || guard.target().starts_with("./")) continue;
      if (!path::is_within(guarded, place) && !path_covers(guarded, place)) continue;
      (guard.kind() == RuleKind::deny_read ? has_secret : has_code) = true;
    }
    const std::string what = "mounts " + site_.portable(place) + (read_only ? " read-only" : "");
    if (has_secret) note(Code::identity_passed, at, what);
    if (has_code && !read_only) {
      note(Code::host_folder, at, what + ", where it can change what the host runs", {.severity = Severity::high});
    } else if (!has_secret) {
      note(Code::host_folder, at, what, {.severity = read_only ? Severity::low : Severity::medium});
    }
  }

  const Site& site_;
  const Policy& guards_;
  const Document& file_;
  std::string name_;
  Findings& findings_;
  bool own_kernel_ = false;
};

void review_run_arguments(const Node& list, Container& container) {
  for (std::size_t i = 0; i < list.items.size(); ++i) {
    const std::string& word = list.items[i].text;
    if (!word.starts_with('-')) continue;
    const auto start = std::min(word.find_first_not_of('-'), word.size());
    const auto end = word.find_first_of("= ");
    const std::string option = word.substr(start, end - start);
    const bool takes_next = end == npos && option != "privileged" && i + 1 < list.items.size();
    const std::string value = end != npos ? word.substr(end + 1) : takes_next ? list.items[i + 1].text : "";
    container.setting(option, value, list.items[i]);
  }
}

// The keys that a dev container and a Compose service have in common, under each one's spelling.
void review_shared_keys(const Node& table, Container& container) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 15> options{{
      {"capAdd", "cap-add"},
      {"cap_add", "cap-add"},
      {"securityOpt", "security-opt"},
      {"security_opt", "security-opt"},
      {"network_mode", "network"},
      {"pid", "pid"},
      {"ipc", "ipc"},
      {"userns_mode", "userns"},
      {"cgroup", "cgroupns"},
      {"runtime", "runtime"},
      {"env_file", "env-file"},
      {"volumes", "volume"},
      {"mounts", "mount"},
      {"workspaceMount", "mount"},
      {"environment", "env"},
  }};
  if (is_on(table["privileged"])) container.setting("privileged", "", table["privileged"]);
  for (const auto& [key, option] : options) {
    for (const auto& item : each_of(table[key])) {
      if (table[key].kind == Node::Kind::table) {
        container.variable(item.key, item.text, item);
      } else if (item["source"].present()) {
        container.table_mount(item);
      } else {
        container.setting(option, item["path"].present() ? item["path"].text : item.text, item);
      }
    }
  }
}

class Review {
 public:
  Review(const Site& site, const Disk& disk, const Policy& guards) : site_(site), disk_(disk), guards_(guards) {}

  Containers run() {
    const std::string folder = site_.absolute("./.devcontainer");
    dev_container(site_.absolute("./.devcontainer.json"));
    dev_container(folder + "/devcontainer.json");
    for (const auto& name : disk_.list(folder)) dev_container(folder + "/" + name + "/devcontainer.json");
    for (const auto& place : {site_.project(), folder, site_.absolute("./docker"), site_.absolute("./.docker")}) {
      for (const auto& name : disk_.list(place)) {
        const bool is_compose = name.starts_with("compose") || name.starts_with("docker-compose");
        if (is_compose && (name.ends_with(".yml") || name.ends_with(".yaml"))) compose(place + "/" + name, "");
      }
    }
    return std::move(result_);
  }

 private:
  void dev_container(const std::string& path) {
    if (!disk_.exists(path)) return;
    result_.has_dev_container = true;
    result_.files.push_back(path);
    const auto file = load_document(disk_, path, result_.dev_container);
    if (!file) return;
    const Node& root = file->root;
    Container container(site_, guards_, *file, "the dev container", result_.dev_container);
    review_shared_keys(root, container);
    review_run_arguments(root["runArgs"], container);
    for (const auto* key : {"containerEnv", "remoteEnv"}) {
      for (const auto& item : root[key].items) {
        if (!item.text.empty()) container.variable(item.key, item.text, item);
      }
    }
    for (const auto& feature : root["features"].items) {
      if (text::contains(feature.key, "docker-outside-of-docker") ||
          text::contains(feature.key, "docker-from-docker")) {
        container.note(Code::engine_socket, feature, "mounts the host's socket through " + feature.key);
      } else if (text::contains(feature.key, "docker-in-docker")) {
        container.note(Code::container_privileged, feature, "is made privileged by " + feature.key);
      }
    }
    if (root["initializeCommand"].present()) {
      container.note(Code::hook, root["initializeCommand"], "runs initializeCommand on the host at every start");
    }
    result_.own_kernel = result_.own_kernel || container.own_kernel();
    for (const auto& name : each_of(root["dockerComposeFile"])) {
      compose(path::join(path::parent(path), name.text), root["service"].text);
    }
  }

  // `dev_service` is the service that a dev container runs in, if this file belongs to one.
  void compose(const std::string& path, const std::string& dev_service) {
    if (text::is_one_of(path, result_.files) || result_.files.size() >= max_compose_files || !disk_.exists(path))
      return;
    result_.files.push_back(path);
    const auto file = load_document(disk_, path, dev_service.empty() ? result_.compose : result_.dev_container);
    if (!file) return;
    for (const auto& service : file->root["services"].items) {
      const bool is_dev = service.key == dev_service;
      Container container(site_, guards_, *file, "service " + service.key,
                          is_dev ? result_.dev_container : result_.compose);
      review_shared_keys(service, container);
      review_indirect_mounts(file->root, service, container);
      if (is_on(service["use_api_socket"])) container.note(Code::engine_socket, service, "sets use_api_socket");
      result_.own_kernel = result_.own_kernel || (is_dev && container.own_kernel());
      if (const Node& base = service["extends"]; base["file"].present()) {
        compose(path::join(path::parent(path), base["file"].text), is_dev ? base["service"].text : "");
      }
    }
    for (const auto& included : file->root["include"].items) {
      for (const auto& name : each_of(included["path"].present() ? included["path"] : included)) {
        compose(path::join(path::parent(path), name.text), dev_service);
      }
    }
  }

  // A named volume can be a bind mount, and a secret is a file of the host.
  static void review_indirect_mounts(const Node& root, const Node& service, Container& container) {
    for (const auto& volume : service["volumes"].items) {
      const std::string name = volume["source"].text + volume.text.substr(0, volume.text.find(':'));
      const Node& device = root["volumes"][name].at("driver_opts.device");
      if (device.present()) container.mount(device.text, volume.text.ends_with(":ro"), device);
    }
    for (const auto& secret : service["secrets"].items) {
      const Node& source = root["secrets"][secret["source"].text + secret.text]["file"];
      if (source.present()) container.mount(source.text, true, source);
    }
  }

  const Site& site_;
  const Disk& disk_;
  const Policy& guards_;
  Containers result_;
};

}  // namespace

Containers review_containers(const Site& site, const Disk& disk, const Policy& guards) {
  return Review(site, disk, guards).run();
}

}  // namespace sandcast::audit
