#include "shell/outputs.hpp"

#include <algorithm>

#include "base/git.hpp"
#include "base/path.hpp"
#include "shell/conditions.hpp"
#include "shell/escapes.hpp"
#include "shell/listings.hpp"

namespace sandcast::shell {
namespace {

using Words = std::span<const Word>;

Word line(Word word) {
  word.text += '\n';
  return word;
}

bool are(Words words, std::initializer_list<std::string_view> expected) {
  return std::equal(words.begin(), words.end(), expected.begin(), expected.end(),
                    [](const Word& word, std::string_view text) { return word.text == text; });
}

Word echo(Words words) {
  std::string options;
  for (; !words.empty(); words = words.subspan(1)) {
    const std::string& first = words[0].text;
    if (first.size() < 2 || first[0] != '-' || first.find_first_not_of("neE", 1) != npos) break;
    options += first;
  }
  Word output;
  for (const auto& word : words) {
    if (&word != words.data()) output.text += ' ';
    output.text += text::contains(options, "e") ? decode_escapes(word.text, Octal::after_zero) : word.text;
    output.pattern = output.pattern || word.pattern;
  }
  return text::contains(options, "n") ? output : line(output);
}

// One conversion, such as "-10s" or "03d".
std::string convert(std::string_view flags, char conversion, const std::string& argument) {
  constexpr std::int64_t widest = 1'024;
  const auto number = argument.empty() ? 0 : text::to_integer(argument);
  const bool integer = (conversion == 'd' || conversion == 'i') && number && (*number == 0 || argument[0] != '0');
  const std::int64_t width = flags.empty() ? 0 : text::to_integer(flags).value_or(widest);
  if (conversion == 's' && flags.empty()) return argument;
  if ((!integer && conversion != 's' && conversion != 'b') || width >= widest || width <= -widest ||
      !Word{argument}.known()) {
    return unresolved().text;
  }
  std::string value = integer ? std::to_string(*number) : argument;
  if (conversion == 'b') value = decode_escapes(value, Octal::after_zero);
  const auto size = static_cast<std::size_t>(std::abs(width));
  if (value.size() >= size) return value;
  if (width < 0) return value.append(size - value.size(), ' ');
  const bool zeros = integer && flags[0] == '0';
  return value.insert(zeros && *number < 0 ? 1 : 0, size - value.size(), zeros ? '0' : ' ');
}

std::string without_trailing_slashes(std::string name) {
  while (name.size() > 1 && name.back() == '/') name.pop_back();
  return name;
}

Word dirname_of(const Word& operand) {
  const std::string name = without_trailing_slashes(operand.text);
  // An unresolved last part may hold slashes of its own.
  if (!Word{path::basename(name)}.known()) return {name.substr(0, name.rfind(unresolved_mark) + 1)};
  const std::string parent = without_trailing_slashes(path::parent(name));
  return {parent, operand.pattern && parent.find_first_of("*?[") != npos};
}

Word basename_of(Words operands) {
  const std::string whole = without_trailing_slashes(operands[0].text);
  std::string name = whole == "/" ? whole : path::basename(whole);
  if (operands.size() > 1 && !operands[1].known()) return unresolved();
  if (operands.size() > 1 && name != operands[1].text && name.ends_with(operands[1].text)) {
    name.resize(name.size() - operands[1].text.size());
  }
  return {name, operands[0].pattern};
}

Word real_path(const Word& operand, Context& context) {
  Word path = absolute(operand, context.state.cwd);
  if (is_exact(path) && context.site.on_disk) {
    context.budget.spend(path.text.size() * Budget::record);
    path.text = context.scope.disk->resolve(path.text);
  }
  return path;
}

Word make_temp(Words words, Context& context) {
  const bool macos = context.site.platform == Platform::macos;
  std::optional<Word> folder;
  std::string name;
  std::string suffix;
  bool in_temp = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    if (word.starts_with("--tmpdir=")) {
      folder = {word.substr(word.find('=') + 1)};
    } else if (word.starts_with("--suffix=")) {
      suffix = word.substr(word.find('=') + 1);
    } else if (word == "--suffix" && i + 1 < words.size()) {
      suffix = words[++i].text;
    } else if (word.starts_with("--")) {
      in_temp = in_temp || word == "--tmpdir";
    } else if (!word.starts_with('-')) {
      name = word;
    } else if (const auto p = word.find('p'); p != npos) {
      folder = p + 1 < word.size() ? Word{word.substr(p + 1)} : i + 1 < words.size() ? words[++i] : unresolved();
    } else {
      in_temp = in_temp || text::contains(word, "t");
    }
  }
  // On macOS it asks the system for the user's temp folder, whatever TMPDIR says.
  if (!folder && (in_temp || name.empty())) folder = macos ? Word{"/var/folders/user/T"} : context.value("TMPDIR");
  if (folder && folder->text.empty()) folder = {"/tmp"};
  if (!text::contains(name, "XXX")) name = (name.empty() ? "tmp" : name) + ".XXXXXX";
  if (folder) name = without_trailing_slashes(folder->text) + "/" + name;

  // In a temp folder any name will do, so long as two calls differ. Elsewhere the name decides what a grant covers.
  const std::string place = without_private(absolute({name}, context.state.cwd).text, context.site.platform);
  const bool temporary = path::is_within(place, "/tmp") || path::is_within(place, "/var/folders");
  const std::size_t end = name.rfind("XXX") + 3;
  const std::size_t start = name.find_last_not_of('X', end - 1) + 1;
  name.replace(start, end - start, temporary ? "XXXXX" + std::to_string(++context.temp_files) : unresolved().text);
  name += suffix;
  context.files.note_write(absolute({name}, context.state.cwd), std::nullopt);
  return {name};
}

// `git rev-parse` for the working tree or a git folder. The path is absolute even where git prints a relative one.
Word repository_folder(Words words, Context& context) {
  Word folder = context.state.cwd;
  if (words.size() > 2 && words[0].text == "-C") {
    folder = absolute(words[1], folder);
    words = words.subspan(2);
  }
  if (words.size() != 2 || words[0].text != "rev-parse" || !is_exact(folder)) return unresolved();
  std::optional<Repository> repository;
  if (context.site.on_disk) {
    context.budget.spend(folder.text.size() * Budget::record);
    repository = find_repository(*context.scope.disk, folder.text);
  }
  if (!repository && path::is_within(folder.text, context.site.project())) repository = context.site.repository;
  if (!repository) return unresolved();
  const std::string& option = words[1].text;
  if (option == "--git-dir" || option == "--absolute-git-dir") return line({repository->git_dir});
  if (option == "--git-common-dir") return line({repository->common_dir});
  return option == "--show-toplevel" ? line({repository->root}) : unresolved();
}

// `go env GOPATH` or `go env GOMODCACHE`: the variable, else Go's default.
Word go_folder(std::string_view name, const Context& context) {
  if (context.find(name) && !context.value(name).text.empty()) return context.value(name);
  return {name == "GOPATH" ? context.site.home + "/go" : go_folder("GOPATH", context).text + "/pkg/mod"};
}

Word concatenate(Words operands, const std::optional<std::string>& input, Context& context) {
  if (operands.empty()) return input ? Word{*input} : unresolved();
  Word output;
  for (const auto& operand : operands) {
    const Word path = absolute(operand, context.state.cwd);
    const auto content = operand.text == "-" ? input : is_exact(path) ? context.files.value(path.text) : std::nullopt;
    if (!content) return unresolved();
    context.budget.spend(content->size());
    output.text += *content;
  }
  return output;
}

// `head -1 FILE` or `head -n 1 FILE`.
Word first_line(Words words, Context& context) {
  const Words options = words.first(words.empty() ? 0 : words.size() - 1);
  if (!are(options, {"-1"}) && !are(options, {"-n1"}) && !are(options, {"-n", "1"})) return unresolved();
  const Word all = concatenate(words.last(1), std::nullopt, context);
  return all.known() ? line({all.text.substr(0, all.text.find('\n'))}) : all;
}

}  // namespace

Word printf_output(Words arguments, Budget& budget) {
  if (!arguments.empty() && arguments[0].text == "--") arguments = arguments.subspan(1);
  if (arguments.empty()) return unresolved();
  const std::string_view format = arguments[0].text;
  Word output{.pattern = std::any_of(arguments.begin(), arguments.end(), [](const Word& w) { return w.pattern; })};
  std::size_t next = 1;
  do {
    for (std::string_view rest = format; !rest.empty();) {
      const std::size_t percent = rest.find('%');
      std::string part = decode_escapes(rest.substr(0, percent));
      const std::size_t end = percent == npos ? npos : rest.find_first_not_of("-+ #0123456789.", percent + 1);
      if (end != npos && rest[end] == '%') {
        part += '%';
      } else if (end != npos) {
        const std::string argument = next < arguments.size() ? arguments[next++].text : "";
        part += convert(rest.substr(percent + 1, end - percent - 1), rest[end], argument);
      }
      rest.remove_prefix(end == npos ? rest.size() : end + 1);
      budget.spend(Budget::record + part.size());
      output.text += part;
    }
    budget.spend(format.size());
  } while (next > 1 && next < arguments.size());
  return output;
}

Word output_of(const std::vector<Word>& argv, const std::optional<std::string>& input, Context& context) {
  std::string_view name = argv[0].text;
  if (name.starts_with("/usr/bin/") || name.starts_with("/bin/")) name.remove_prefix(name.rfind('/') + 1);
  Words words = Words(argv).subspan(1);
  if (name == "echo") return echo(words);
  if (name == "printf") return printf_output(words, context.budget);
  if (auto listing = listing_of(name, words, input)) return std::move(*listing);
  if (name == "head") return first_line(words, context);
  if (name == "mktemp") return line(make_temp(words, context));
  if (name == "git") return repository_folder(words, context);
  if (name == "go" && (are(words, {"env", "GOPATH"}) || are(words, {"env", "GOMODCACHE"}))) {
    return line(go_folder(words[1].text, context));
  }
  if (name == "pwd") return line(are(words, {"-P"}) ? real_path({"."}, context) : context.state.cwd);
  if (name == "whoami" || (name == "id" && are(words, {"-un"}))) return line({path::basename(context.site.home)});
  if (name == "uname" && (words.empty() || are(words, {"-s"}))) {
    return line({context.site.platform == Platform::macos ? "Darwin" : "Linux"});
  }
  if (text::is_one_of(name, {"mkdir", "touch", "chmod", "sleep", "rm", "cp", "mv", "ln"})) return {};

  const bool resolves = !words.empty() && text::is_one_of(words[0].text, {"-f", "-e", "-m"}) &&
                        (name == "readlink" || name == "realpath");
  const bool locates = name == "command" && !words.empty() && words[0].text == "-v";
  if (resolves || locates) words = words.subspan(1);
  if (!words.empty() && words[0].text == "--") {
    words = words.subspan(1);
  } else if (!words.empty() && words[0].text.size() > 1 && words[0].text[0] == '-') {
    return unresolved();
  }
  if (name == "cat") return concatenate(words, input, context);
  if (name == "basename" && (words.size() == 1 || words.size() == 2)) return line(basename_of(words));
  if (words.size() != 1) return unresolved();
  if (name == "dirname") return line(dirname_of(words[0]));
  if (name == "realpath" || resolves) return line(real_path(words[0], context));
  if (name == "which" || locates) {
    const auto found = locate_program(words[0], context);
    if (found && !found->empty()) return line({*found});
  }
  return unresolved();
}

}  // namespace sandcast::shell
