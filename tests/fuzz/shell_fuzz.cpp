// Any text evaluates without a crash, gives a well-formed result, and never brings out a secret.
#include <cstdint>
#include <cstdlib>

#include "base/path.hpp"
#include "shell/shell.hpp"

namespace {

using namespace sandcast;

// Put together at run time, so that the fuzzer cannot copy it from the binary into its input.
const std::string& secret() {
  static const std::string value = std::string(5, 'Q') + std::to_string(7919 * 7907) + std::string(5, 'Z');
  return value;
}

struct Machine {
  Site site{.home = "/home/dev", .workspace = "/home/dev/project", .on_disk = true};
  MemoryDisk disk;

  Machine() {
    site.environment = {{"GH_TOKEN", secret()}, {"PATH", "/bin"}};
    disk.put_file("/bin/jq", "");
    disk.put_file("/home/dev/project/.env", "A=" + secret());
    disk.put_file("/home/dev/project/a", "one\ntwo three\n");
    disk.put_file("/home/dev/project/d/self.sh", ". d/self.sh\n");
    disk.put_symlink("/home/dev/project/e", ".env");
    disk.put_symlink("/home/dev/project/loop", "loop");
  }
};

void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Machine machine;
  const std::string_view command(reinterpret_cast<const char*>(data), size);
  const auto evaluation = shell::evaluate(
      command,
      {.site = &machine.site, .disk = &machine.disk, .cwd = {machine.site.workspace}, .disk_is_current = true});
  const auto leaks = [&](const Word& word) {
    return text::contains(word.text, secret()) && !text::contains(command, secret().substr(5, 4));
  };
  int index = 0;
  for (const auto& invocation : evaluation.invocations) {
    const int consumer = invocation.substituted_into;
    require(consumer == -1 || (consumer > index && consumer < static_cast<int>(evaluation.invocations.size())));
    require(!invocation.input || !leaks(*invocation.input));
    for (const auto& word : invocation.argv) require(!leaks(word));
    for (const auto& variable : invocation.environment) require(!leaks(variable.second));
    for (const auto& redirect : invocation.redirects) {
      require(path::is_absolute(redirect.path.text) || redirect.path.text.starts_with(unresolved_mark));
    }
    ++index;
  }
  require(!evaluation.form.doubtful || !evaluation.unknowns.empty());
  return 0;
}
