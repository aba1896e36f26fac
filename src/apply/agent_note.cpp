#include "apply/agent_note.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "document/node.hpp"

namespace sandcast::apply {
namespace {

constexpr std::string_view opening = "<!-- sandcast:begin -->";
constexpr std::string_view closing = "<!-- sandcast:end -->";
constexpr std::string_view personal_file = "CLAUDE.local.md";

// Fixed text: nothing from a log may reach a file that the agent obeys.
constexpr std::string_view note_text = R"(
## Commands that need credentials

Shell commands run in a sandbox that hides credentials. `gh`, `git push` and the like get them only in a plain form:

- Run the command alone in its call: no `cd`, `&&`, `VAR=value` prefix, `$(...)`, backticks or redirect.
- Filter with `gh ... --jq EXPRESSION` rather than a pipe.
- Write long text to a file first and pass `--body-file FILE`, rather than a here-document.
- Push with `git push origin HEAD`.
)";

// `content`, then `addition` on lines of its own, with the line ends that `content` has.
std::string appended(std::string content, std::string_view addition) {
  const std::string line_end(line_end_of(content));
  if (!content.empty() && !content.ends_with('\n')) content += line_end;
  return content + text::replace_all(addition, "\n", line_end);
}

void keep_out_of_git(Staging& staging, const Repository& repository) {
  const std::string exclude = path::join(repository.common_dir, "info/exclude");
  const std::string content = staging.disk().read_config(exclude).value_or("");
  const std::string pattern = "/" + std::string(personal_file);
  if (text::is_one_of(pattern, text::words(content)) || text::is_one_of(personal_file, text::words(content))) return;
  staging.write(exclude, appended(content, pattern + "\n"), "keeps personal files out of commits");
}

}  // namespace

bool has_note(const Disk& disk, const std::string& path) {
  return text::contains(disk.read(path).value_or(""), opening);
}

void stage_note(Staging& staging, const std::string& path, const Site& site) {
  // A cloned link could lead to a shell's start-up file, where the note's backticks would run.
  if (const std::string real = staging.disk().resolve(path); !real.ends_with(".md")) {
    throw InputError(path, "is a link to " + real + ", which is not Markdown",
                     "Remove the link, or leave out the note.");
  }
  std::string content = staging.disk().read_config(path).value_or("");
  const auto start = content.find(opening);
  const auto end = content.find(closing, start);
  if (start == std::string::npos) {
    content = appended(
        content, std::string(content.empty() ? "" : "\n").append(opening).append(note_text).append(closing) + "\n");
  } else if (end == std::string::npos) {
    throw InputError(path, "sandcast's note has lost its last line",
                     "Put back " + std::string(closing) + ", or delete the note.");
  } else {
    const auto body = start + opening.size();
    content.replace(body, end - body, text::replace_all(note_text, "\n", line_end_of(content)));
  }
  staging.write(path, std::move(content), "a note for the agent, which no forecast counts on");
  if (path::basename(path) == personal_file && site.repository) keep_out_of_git(staging, *site.repository);
}

}  // namespace sandcast::apply
