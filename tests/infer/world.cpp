#include "infer/world.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sandcast::test {
namespace {

std::string target_of(const Site& site, NeedKind kind, std::string_view written) {
  const bool is_path = kind == NeedKind::read || kind == NeedKind::write || kind == NeedKind::socket;
  return is_path ? site.absolute(written) : std::string(written);
}

bool is_met(Strings words, const Inference& found, const Site& site) {
  const std::string first = words.at(0);
  if (first == "nothing") return found.needs.empty();
  if (first == "code") return found.runs_project_code;
  if (first == "unknown") return !found.unknowns.empty();
  if (first == "secret") return text::is_one_of(words.at(1), found.secrets);
  if (text::is_one_of(first, {"no", "soft", "maybe", "ask", "allow"})) words.erase(words.begin());
  if (first == "ask" || first == "allow") {
    return std::any_of(found.credentials.begin(), found.credentials.end(), [&](const CredentialUse& use) {
      return use.prefix == text::join(words, " ") && use.asks == (first == "ask");
    });
  }
  if (first == "no" && words.at(0) == "credential") return found.credentials.empty();
  const auto kind = need_kind_named(words.at(0));
  if (!kind || (words.size() < 2 && first != "no")) return false;
  const std::string target = text::replace_all(text::join(Strings(words.begin() + 1, words.end()), " "), "'", "");
  bool any = false;
  bool hard = false;
  bool maybe = false;
  for (const Need& need : found.needs) {
    if (need.kind != *kind || (!target.empty() && need.target != target_of(site, *kind, target))) continue;
    any = true;
    hard = hard || need.hard;
    maybe = maybe || need.maybe;
  }
  return first == "no" ? !any
                       : any && (hard    ? ""
                                 : maybe ? "maybe"
                                         : "soft") == (first == "soft" || first == "maybe" ? first : "");
}

std::string described(const Inference& found) {
  std::string all;
  for (const Need& need : found.needs)
    all += fmt::format("\n    {}{} {}",
                       need.hard    ? ""
                       : need.maybe ? "maybe "
                                    : "soft ",
                       name_of(need.kind), need.target);
  for (const Unknown& unknown : found.unknowns)
    all += fmt::format("\n    unknown {}: {}", name_of(unknown.kind), unknown.what);
  for (const CredentialUse& use : found.credentials)
    all += fmt::format("\n    {} {}", use.asks ? "ask" : "allow", use.prefix);
  return all;
}

}  // namespace

World::World(const Environment& files, Platform platform) : site(example_site(platform)), cwd(site.workspace) {
  options.registries = {{"npm", "npm-registry.example"},
                        {"yarn", "yarn-registry.example"},
                        {"apt", "apt-mirror.example"},
                        {"conda", "conda-channel.example"}};
  disk.put_file(cwd + "/.git/config", "[remote \"origin\"]\n\turl = https://git.example/acme/app.git\n");
  for (const auto& [name, content] : files) disk.put_file(site.absolute(name), content);
  disk.put_tracked_files(cwd + "/.git", text::words(value_of(files, ".git/index")));
}

Inference World::infer(std::string_view command) const {
  return infer::Engine(disk, options).infer({command, cwd, &site, disk_is_current, &seen_remotes});
}

Need World::need(std::string_view command, NeedKind kind, std::string_view target) const {
  const Inference found = infer(command);
  const auto need = std::find_if(found.needs.begin(), found.needs.end(), [&](const Need& each) {
    return each.kind == kind && each.target == target_of(site, kind, target);
  });
  if (need == found.needs.end()) FAIL(fmt::format("{}\n  lacks {}; found:{}", command, target, described(found)));
  return *need;
}

void World::check(std::string_view example) const {
  const auto arrow = example.rfind(" => ");
  REQUIRE_MESSAGE(arrow != std::string_view::npos, std::string(example));
  const Inference found = infer(example.substr(0, arrow));
  Strings unmet;
  bool expects_unknown = false;
  for (const auto expectation : text::split(example.substr(arrow + 4), ',')) {
    expects_unknown = expects_unknown || text::trim(expectation) == "unknown";
    if (!is_met(text::words(expectation), found, site)) unmet.emplace_back(text::trim(expectation));
  }
  if (!expects_unknown && !found.unknowns.empty()) unmet.emplace_back("no unknown");
  CHECK_MESSAGE(unmet.empty(),
                fmt::format("{}\n  unmet: {}; found:{}", example, text::join(unmet, ", "), described(found)));
}

World world_without_checkout() {
  World world;
  world.site.on_disk = false;
  world.disk_is_current = false;
  return world;
}

}  // namespace sandcast::test
