#include "audit/setup.hpp"

#include <array>

#include "audit/agents/agents.hpp"
#include "targets/enforcers.hpp"
#include "targets/target.hpp"

namespace sandcast::audit {
namespace {

Setup read_srt(const Site& site, const Disk& disk) {
  const targets::Target& target = targets::srt_target();
  Setup setup{.target = &target,
              .findings = Findings(std::string(target.title())),
              .boundary = Boundary::agent,
              .enforced = target.read(site, disk),
              .isolation = "Whatever you start through srt, which can be the whole agent. It holds nothing else.",
              .escapes = "Nobody: nothing inside srt can ask to leave it."};
  for (const auto& name : target.traits().signs) {
    if (setup.files.empty() && disk.exists(site.absolute(name))) setup.files.push_back(site.absolute(name));
  }
  note_gaps(setup, disk);
  if (setup.files.empty() || setup.findings.find(Code::config_rejected) != nullptr) return setup;
  if (const auto file = load_document(disk, setup.files[0], setup.findings)) {
    for (const std::string key : {"enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowAppleEvents"}) {
      if (file->root[key].is_true() && (site.platform == Platform::linux_os) == (key == "enableWeakerNestedSandbox")) {
        setup.findings.add(Code::sandbox_weakened, file->about(file->root[key], key + " is true"));
      }
    }
  }
  return setup;
}

struct SetupReader {
  const targets::Target& target;
  Setup (*read)(const Site&, const Disk&);
};

std::array<SetupReader, 4> setup_readers() {
  return {{{targets::claude_target(), read_claude},
           {targets::codex_target(), read_codex},
           {targets::gemini_target(), read_gemini},
           {targets::srt_target(), read_srt}}};
}

}  // namespace

Strings audited_targets() {
  Strings names;
  for (const auto& reader : setup_readers()) names.emplace_back(reader.target.name());
  return names;
}

Setup read_setup(const targets::Target& target, const Site& site, const Disk& disk) {
  for (const auto& reader : setup_readers()) {
    if (&reader.target == &target) return reader.read(site, disk);
  }
  throw InputError(target.name(), "cannot be audited", "Give " + text::either(audited_targets()) + ".");
}

}  // namespace sandcast::audit
