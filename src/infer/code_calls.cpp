#include "infer/code_calls.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "infer/node_version.hpp"
#include "infer/scripts.hpp"
#include "infer/sqlite.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

using text::is_one_of;
using text::starts_with_any;

constexpr const char* node_proxy_switch = "NODE_USE_ENV_PROXY";

// The value of an object's property: "" when it has none, unresolved when a part without a name may hold it.
std::string property(const CodeValue& object, std::initializer_list<std::string_view> names) {
  for (std::size_t i = 0; i < object.keys.size(); ++i) {
    if (is_one_of(object.keys[i], names)) return object.items[i];
  }
  return is_one_of("", object.keys) ? unresolved_word().text : "";
}

class CallEffects {
 public:
  CallEffects(const CodeContext& context, const CodeCall& call)
      : context_(context), run_(context.run), language_(context.language), call_(call) {
    name_ = call.function;
    if (name_.ends_with("Sync")) name_.remove_suffix(4);
  }

  CodeValue apply() {
    if (language_ == Language::python ? python_files() || python_libraries() : javascript_files()) return {};
    if (databases() || network() || signals() || processes()) return {};
    return result();
  }

 private:
  const CodeValue& argument(std::size_t index, std::string_view keyword = "") const {
    static const CodeValue missing{.text = ""};
    const auto& all = call_.arguments;
    const auto named =
        std::find_if(all.begin(), all.end(), [&](const CodeValue& each) { return each.name == keyword; });
    if (!keyword.empty() && named != all.end()) return *named;
    return index < all.size() && all[index].name.empty() ? all[index] : missing;
  }

  // In the code as a whole.
  bool holds(std::string_view text) const { return run_.code->holds(text); }

  bool touch(Role role, const CodeValue& path) {
    for (const auto& each : path.items.empty() ? Strings{path.text} : path.items) {
      if (role == Role::read && each.starts_with(unresolved_mark) && !path.is_foreign) {
        context_.reads.note_read();
      } else {
        run_.add(role, Word{each});
      }
    }
    return true;
  }

  // For names that many libraries use: only a literal that looks like a file counts.
  bool touch_if_path(Role role) {
    const std::string& first = argument(0).text;
    if (text::contains(first, "://")) return touch(Role::url, argument(0));
    return !first.starts_with(unresolved_mark) && first.find_first_of("/.") != std::string::npos &&
           first.find_first_of("\n{") == std::string::npos && touch(role, argument(0));
  }

  bool transfer(Role from) { return touch(from, argument(0)) && touch(Role::write, argument(1)); }

  bool open(const CodeValue& path, const CodeValue& mode) {
    const bool writes = mode.text.find_first_of("wax+") != std::string::npos;
    return touch(writes ? Role::write : Role::read, path);
  }

  const CodeValue& keyword(std::string_view name) const { return argument(call_.arguments.size(), name); }

  bool python_libraries() {
    if (name_ == "ZipFile" && !argument(0, "file").text.starts_with(unresolved_mark))
      return open(argument(0, "file"), argument(1, "mode"));
    if (name_ == "make_archive") return touch(Role::write, {argument(0, "base_name").text + "." + unresolved_mark});
    if (name_ == "unpack_archive")
      return touch(Role::read, argument(0)) && touch(Role::folder, argument(1, "extract_dir"));
    if (name_ == "extractall") return touch(Role::folder, argument(0, "path"));
    if (name_ == "basicConfig") return touch(Role::write, keyword("filename"));
    if (name_.ends_with("FileHandler")) return touch(Role::write, argument(0, "filename"));
    if (name_ == "ProcessPoolExecutor") return run_.use("@process-pool");
    return name_ == "Manager" && call_.owner == "multiprocessing" && run_.use("@multiprocessing-manager");
  }

  bool python_files() {
    const std::string& owner = call_.owner;
    if (name_ == "open" &&
        (!call_.is_method || is_one_of(owner, {"io", "codecs", "gzip", "bz2", "lzma", "tarfile", "Image"}))) {
      return open(argument(0, "file"), argument(1, "mode"));
    }
    // Flags that are joined or left out may ask for either.
    if (name_ == "open" && is_one_of(owner, {"os", "shelve", "dbm"}))
      return touch(argument(1, "flag").text == "r" ? Role::read : Role::edit, argument(0));
    if (owner == "os" || owner == "shutil" || !call_.is_method) {
      if (is_one_of(name_, {"makedirs", "mkdir"})) return touch(Role::folder, argument(0));
      if (is_one_of(name_, {"remove", "unlink", "rmdir", "rmtree", "chmod"})) return touch(Role::remove, argument(0));
      if (is_one_of(name_, {"copyfile", "copy2"}) || (name_ == "copy" && owner == "shutil"))
        return transfer(Role::read);
      if (name_ == "copytree") return touch(Role::tree, argument(0)) && touch(Role::folder, argument(1));
      if (call_.is_method && is_one_of(name_, {"rename", "replace", "move"})) return transfer(Role::remove);
      if (name_ == "symlink") return touch(Role::write, argument(1));
    } else {
      if (name_ == "open" && !call_.receiver.text.starts_with(unresolved_mark))
        return open(call_.receiver, argument(0, "mode"));
      if (is_one_of(name_, {"read_text", "read_bytes"})) return touch(Role::read, call_.receiver);
      if (name_ == "unlink" && holds("SharedMemory(") && !is_known(call_.receiver.text)) return true;
      if (is_one_of(name_, {"write_text", "write_bytes", "touch", "unlink", "chmod", "symlink_to"}))
        return touch(Role::write, call_.receiver);
      // A string's `replace` takes two arguments.
      const bool moves = is_one_of(name_, {"rename", "replace"}) && call_.arguments.size() == 1;
      if (moves && !call_.receiver.text.starts_with(unresolved_mark))
        return touch(Role::remove, call_.receiver) && touch(Role::write, argument(0));
      if (is_one_of(name_, {"mkdir", "rmdir"})) return touch(Role::folder, call_.receiver);
    }
    if (is_one_of(name_, {"load_dotenv", "dotenv_values"})) return touch_if_path(Role::read);
    if (name_ == "read" || name_.starts_with("read_") || name_ == "load") return touch_if_path(Role::read);
    const bool saves = is_one_of(name_, {"save", "savefig", "to_csv", "to_json", "to_parquet", "to_excel"});
    return saves && touch_if_path(Role::write);
  }

  bool javascript_files() {
    const bool of_runtime = call_.owner == "Bun" || call_.owner == "Deno";
    if (is_one_of(name_, {"readFile", "createReadStream", "readTextFile"}) || (of_runtime && name_ == "file")) {
      return argument(0).text == "0" || touch(Role::read, argument(0));
    }
    if (is_one_of(name_, {"writeFile", "appendFile", "createWriteStream", "writeTextFile"}) ||
        (of_runtime && name_ == "write")) {
      return argument(0).text == "1" || touch(Role::write, argument(0));
    }
    if (name_ == "loadEnvFile") return touch(Role::read, call_.arguments.empty() ? CodeValue{".env"} : argument(0));
    if (name_ == "mkdir") return touch(Role::folder, argument(0));
    if (is_one_of(name_, {"rm", "rmdir", "unlink", "chmod"})) return touch(Role::remove, argument(0));
    if (is_one_of(name_, {"copyFile", "cp"})) return transfer(Role::read);
    if (name_ == "rename") return transfer(Role::remove);
    if (name_ == "symlink") return touch(Role::write, argument(1));
    if (call_.function == "openSync") return open(argument(0), argument(1));
    if (name_ != "require" && name_ != "import") return false;
    return !argument(0).text.ends_with(".json") || touch_if_path(Role::read);
  }

  bool databases() {
    constexpr std::string_view engine_prefix = "sqlite:///";
    std::string_view name = argument(0, "database").text;
    const bool by_engine = name.starts_with(engine_prefix);
    const bool opens = language_ == Language::python
                           ? name_ == "connect" && is_one_of(call_.owner, {"sqlite3", "aiosqlite"})
                           : name_ == "Database" && text::contains(context_.module_text, "sqlite");
    if (!opens && !(by_engine && name_ == "create_engine")) return false;
    if (by_engine) name.remove_prefix(engine_prefix.size());
    const bool is_read_only = !property(argument(1), {"readonly", "readOnly"}).empty() && !argument(1).keys.empty();
    add_sqlite_database(run_, name, by_engine ? unresolved_word().text : context_.module_text, is_read_only);
    return true;
  }

  bool signals() {
    const bool sends = is_one_of(name_, {"kill", "killpg"}) && is_one_of(call_.owner, {"os", "process"});
    if (!sends) return false;
    const bool is_own =
        run_.inquiry.has_started_job || (run_.code && !shared_value(run_, "@code-has-own-process").empty());
    if (is_own && !text::to_integer(argument(0).text)) return true;
    return run_.use("@other-process");
  }

  bool contact(const CodeValue& url, bool uploads) {
    const std::size_t first = run_.inquiry.found().needs.size();
    const bool is_direct = ignores_proxy();
    const bool can_be_told = is_direct && language_ == Language::javascript && node_obeys_proxy_switch(run_);
    // Codex tells Node to use its proxy, and that goes for loopback too.
    run_.proxies_loopback = is_direct ? can_be_told : proxies_loopback();
    touch(uploads ? Role::upload : Role::url, url);
    run_.proxies_loopback = false;
    if (run_.inquiry.found().needs.size() == first || !is_direct) return true;
    Need direct = run_.inquiry.found().needs.back();
    direct.direct = true;
    if (language_ == Language::python) {
      direct.because = "http.client, urllib3 and aiohttp ignore the proxy, the last unless it gets trust_env=True";
    } else if (can_be_told) {
      if (run_.variable(node_proxy_switch)) return true;
      direct.details = NeedDetails{.off_switch = SetVariable{node_proxy_switch, "1"}};
      direct.because = "Node's own client ignores the proxy unless NODE_USE_ENV_PROXY=1 is set";
    } else {
      direct.because = "the client of this Node ignores the proxy; from 22.21 and 24 it can be told to use it";
    }
    if (direct.kind == NeedKind::host) run_.inquiry.add(std::move(direct));
    return true;
  }

  bool ignores_proxy() const {
    if (language_ == Language::python) return python_client_ignores_proxy();
    const bool is_nodes_own = name_ == "fetch" || is_one_of(call_.owner, {"http", "https"});
    return is_nodes_own && !starts_with_any(run_.entry_name, {"bun", "deno"}) && !holds("ProxyAgent");
  }

  // Of a client that does not ignore the proxy. Browsers and database clients never do this.
  bool proxies_loopback() const {
    if (language_ == Language::javascript) return name_ == "fetch" || call_.owner == "axios";
    const bool requests = is_request() || is_one_of(name_, {"urlopen", "urlretrieve", "insecure_channel"}) ||
                          (name_ == "connect" && call_.owner == "websockets");
    return requests && !holds("trust_env=False") && !holds("ProxyHandler(");
  }

  bool is_request() const {
    return is_one_of(name_, {"get", "post", "put", "patch", "delete", "head", "request", "stream"});
  }

  // Sessions and pools are called through variables, so the code as a whole has to tell whose they are.
  bool python_client_ignores_proxy() const {
    if (name_.ends_with("Connection")) return !holds("set_tunnel(");
    if (!is_request() || is_one_of(call_.owner, {"requests", "httpx"})) return false;
    if (call_.owner == "urllib3" || holds("PoolManager(")) return !holds("ProxyManager(") && !holds("HTTPAdapter");
    const bool by_aiohttp = call_.owner == "aiohttp" || (holds("aiohttp") && holds("ClientSession("));
    return by_aiohttp && !holds("trust_env=True") && !holds("proxy=");
  }

  bool connect(const std::string& host, const std::string& port) {
    Need need = need_for(Role::url);
    need.direct = true;
    run_.add(std::move(need), run_.word(host + ":" + port));
    return true;
  }

  bool use_socket(const std::string& path, bool serves) {
    Need need = need_for(Role::socket, serves ? "listens on this socket" : "");
    need.own_server = serves;
    run_.add(std::move(need), run_.word(path));
    return true;
  }

  // Node's calls that take their address as an object of options.
  bool address_in_options() {
    const CodeValue& options = argument(0);
    const bool requests = is_one_of(call_.owner, {"http", "https"}) && is_one_of(name_, {"get", "request"});
    const bool connects = is_one_of(call_.owner, {"net", "tls"}) && is_one_of(name_, {"connect", "createConnection"});
    const bool listens = name_ == "listen" || (name_ == "WebSocketServer" && !property(options, {"port"}).empty()) ||
                         (name_ == "serve" && call_.is_method);
    if (options.keys.empty() || (!requests && !connects && !listens)) return false;
    const std::string socket = property(options, {requests ? "socketPath" : "path"});
    if (!socket.empty() && is_known(socket)) return use_socket(socket, listens);
    const std::string port = property(options, {"port"});
    if (listens) return touch(Role::listen, {port.empty() || !is_known(port) ? "0" : port});
    std::string host = property(options, {"hostname", "host"});
    if (host.empty()) host = "localhost";
    if (connects) return connect(host, port);
    const bool sends = is_one_of(property(options, {"method"}), {"POST", "PUT", "PATCH"});
    return contact({call_.owner + "://" + host + (port.empty() ? "" : ":" + port)}, sends);
  }

  // Database and mail clients that are given their server by name. None of them uses a proxy.
  bool server_by_name() {
    const bool is_python = language_ == Language::python;
    const auto given = [&](std::string_view name) {
      return is_python ? keyword(name).text : property(argument(0), {name});
    };
    const bool is_client = is_one_of(name_, {"connect", "Redis", "StrictRedis", "MongoClient", "SMTP", "SMTP_SSL",
                                             "Pool", "createPool", "createConnection", "createTransport"}) ||
                           (name_ == "Client" && !given("database").empty());
    const std::string host = is_client ? given("host") : "";
    // PostgreSQL's clients take a folder of sockets there too.
    return !host.empty() && is_known(host) && !text::contains(host, "/") && connect(host, given("port"));
  }

  bool python_servers() {
    const auto listen = [&](const CodeValue& port, const char* usual) {
      return touch(Role::listen, {port.text.empty() ? usual : port.text});
    };
    if (name_ == "run" && call_.owner == "uvicorn") return listen(keyword("port"), "8000");
    if (name_ == "run" && call_.owner == "app" && holds("Flask(")) return listen(argument(1, "port"), "5000");
    if (name_ == "run_app") return listen(keyword("port"), "8080");
    if (name_ == "TCPSite" || (name_ == "serve" && holds("websockets"))) return listen(argument(2, "port"), "0");
    const bool takes_port = name_ == "add_insecure_port" || name_ == "add_secure_port" ||
                            (name_ == "listen" && (call_.owner == "debugpy" || holds("tornado")));
    return takes_port && listen(argument(0), "0");
  }

  bool sockets() {
    if (language_ == Language::python && python_servers()) return true;
    const CodeValue& first = argument(0);
    const bool looks_up = is_one_of(name_, {"gethostbyname", "gethostbyname_ex", "getaddrinfo"}) ||
                          (call_.owner == "dns" && (name_ == "lookup" || name_.starts_with("resolve")));
    if (looks_up) return is_one_of(first.text, {"localhost", "127.0.0.1"}) || connect(first.text, "");
    if (name_ == "open_connection") return connect(argument(0, "host").text, argument(1, "port").text);
    if (name_ == "start_server" && call_.owner == "asyncio") return touch(Role::listen, argument(2, "port"));
    const bool is_pair = first.items.size() == 2;
    const bool is_path = first.text.starts_with('/') || first.text.starts_with("./") || first.text.ends_with(".sock");
    if (is_one_of(name_, {"bind", "create_server", "HTTPServer", "ThreadingHTTPServer", "TCPServer"}) && is_pair) {
      return touch(Role::listen, {first.items[1]});
    }
    const bool is_unix = text::contains(name_, "_unix_") || text::contains(name_, "Unix") ||
                         (is_one_of(name_, {"bind", "connect"}) && !is_pair && holds("AF_UNIX"));
    if (is_unix) {
      const std::string& path = argument(name_ == "start_unix_server" ? 1 : 0, "path").text;
      const bool is_named = !path.empty() && !path.starts_with(unresolved_mark);
      return use_socket(is_named ? path : folder_value(run_, "tmp").text + "/" + unresolved_mark,
                        !text::contains(name_, "connect"));
    }
    if (is_one_of(name_, {"bind", "listen", "connect", "createConnection"}) && is_path &&
        !text::contains(first.text, "://"))
      return use_socket(first.text, name_ == "bind" || name_ == "listen");
    if (language_ == Language::python) {
      return is_pair && is_one_of(name_, {"connect", "connect_ex", "create_connection"}) &&
             connect(first.items[0].empty() ? "localhost" : first.items[0], first.items[1]);
    }
    if (name_ == "listen" || (name_ == "serve" && call_.is_method))
      return touch(Role::listen, {first.text.empty() ? "0" : first.text});
    return is_one_of(name_, {"connect", "createConnection"}) && text::to_integer(first.text) &&
           connect(is_known(argument(1).text) && !argument(1).text.empty() ? argument(1).text : "localhost",
                   first.text);
  }

  bool network() {
    if (address_in_options() || server_by_name()) return true;
    const CodeValue& url = argument(name_ == "request" && language_ == Language::python ? 1 : 0, "url");
    const bool is_url = text::contains(url.text, "://");
    const auto& options = argument(1).items;
    const bool sends = is_one_of(name_, {"post", "put", "patch"}) || !keyword("data").text.empty() ||
                       text::is_one_of("POST", options) || text::is_one_of("PUT", options);
    if (name_ == "urlretrieve") return contact(url, false) && touch(Role::write, argument(1, "filename"));
    if (name_ == "urlopen" || (name_ == "fetch" && !call_.is_method)) return contact(url, sends);
    if (is_one_of(name_, {"HTTPSConnection", "HTTPConnection", "insecure_channel"})) return contact(url, false);
    if (name_ == "Request" && is_url && sends) contact(url, true);
    const bool of_client = is_one_of(call_.owner, {"requests", "httpx", "axios", "https", "http", "got"});
    const bool requests = is_request();
    const bool opens =
        is_one_of(name_, {"goto", "connect", "WebSocket", "axios", "got", "create_engine", "from_url", "MongoClient"});
    if ((requests && of_client) || (is_url && (requests || opens) && !url.text.starts_with("sqlite")))
      return contact(url, sends);
    return sockets();
  }

  bool processes() {
    const bool python = language_ == Language::python;
    if (name_ == "chdir") {
      run_.change_folder(argument(0).text);
      return true;
    }
    if (!call_.is_method && (name_ == "eval" || (python && name_ == "exec"))) {
      run_.add_unseen_code("text that the code evaluates");
      return true;
    }
    const bool starts =
        python ? is_one_of(name_, {"Popen", "check_output", "check_call"}) ||
                     (call_.owner == "subprocess" && is_one_of(name_, {"run", "call", "getoutput"})) ||
                     (call_.owner == "os" && is_one_of(name_, {"system", "popen"})) ||
                     name_ == "create_subprocess_shell" || (call_.owner == "pexpect" && name_ == "spawn")
               : is_one_of(call_.function, {"execSync", "spawn", "spawnSync", "execFile", "execFileSync"}) ||
                     (name_ == "exec" && (!call_.is_method || is_one_of(call_.owner, {"cp", "child_process"})));
    if (!starts) return false;
    const CodeValue& command = argument(0, "args");
    std::string text = command.items.empty() ? command.text : text::shell_join(command.items);
    if (!python && name_ != "exec" && argument(1).keys.empty()) text += " " + text::shell_join(argument(1).items);
    const CodeValue& options = call_.arguments.empty() ? command : call_.arguments.back();
    const bool has_options = !python && text::is_one_of("cwd", options.keys);
    if (const std::string folder = has_options ? property(options, {"cwd"}) : keyword("cwd").text; !folder.empty()) {
      text = "cd " + text::shell_quote(folder) + " && " + text;
    }
    follow_shell_text(run_, {text}, {}, run_.setting.source);
    return true;
  }

  CodeValue joined(std::string start) const {
    for (const CodeValue& part : call_.arguments) {
      const bool restarts = start.empty() || (part.text.starts_with('/') && call_.function != "join");
      start = restarts ? part.text : start + "/" + part.text;
    }
    return {.text = start.empty() ? "." : start, .is_foreign = argument(0).is_foreign};
  }

  // Python's `str.format`, for fields that are empty, a number or a name.
  CodeValue formatted() const {
    std::string value;
    std::size_t next = 0;
    for (std::string_view rest = call_.receiver.text; !rest.empty() && value.size() <= max_code_value_length;) {
      const auto [literal, more] = cut(rest, '{');
      const auto [field, after] = cut(more, '}');
      value += literal;
      if (more.empty()) break;
      const auto number = field.empty() ? std::optional<std::int64_t>(next++) : text::to_integer(field);
      const std::string& part = (number ? argument(static_cast<std::size_t>(*number)) : keyword(field)).text;
      value += part.empty() ? unresolved_word().text : part;
      rest = after;
    }
    return value.size() > max_code_value_length ? CodeValue() : CodeValue{value};
  }

  CodeValue with_variables(std::string_view rest) const {
    std::string value;
    while (!rest.empty() && value.size() <= max_code_value_length) {
      auto [literal, more] = cut(rest, '$');
      value += literal;
      const std::size_t brace = more.starts_with('{') ? 1 : 0;
      const std::string_view name = leading_name(more.substr(brace));
      if (!more.empty()) value += code_variable(run_, name).text;
      rest = more.substr(std::min(more.size(), name.size() + 2 * brace));
    }
    return value.size() > max_code_value_length ? CodeValue() : CodeValue{value};
  }

  CodeValue temporary_file() {
    const std::string& given = language_ == Language::python ? keyword("dir").text : argument(0).text;
    const std::string start = given.empty()                   ? folder_value(run_, "tmp").text + "/tmp"
                              : language_ == Language::python ? given + "/tmp"
                                                              : given;
    CodeValue made{start + unresolved_mark};
    touch(Role::folder, made);
    return made;
  }

  Strings sliced(const Strings& items) const {
    const auto first = text::to_integer(argument(0).text).value_or(-1);
    if (first < 0 || first > std::ssize(items) || call_.arguments.size() != 1) return {};
    return {items.begin() + first, items.end()};
  }

  // What a loop over a folder's listing gets. Some calls give bare names, which stay unresolved.
  CodeValue listed(const CodeValue& folder) {
    context_.reads.note_folder_walked(folder.text);
    if (folder.text.starts_with(unresolved_mark) || !is_one_of(name_, {"walk", "scandir", "iterdir"})) return {};
    return {folder.text + "/" + unresolved_mark};
  }

  CodeValue result() {
    const CodeValue& subject = call_.arguments.empty() ? call_.receiver : argument(0, "url");
    if (name_ == "URL" && path::is_absolute(argument(1).text))
      return {path::join(path::parent(argument(1).text), subject.text)};
    if (is_one_of(name_, {"walk", "listdir", "scandir", "iterdir", "readdir", "readDir", "opendir"}))
      return listed(subject);
    if (is_one_of(name_, {"str", "String", "abspath", "realpath", "absolute", "Request", "URL", "sorted", "list",
                          "strip", "normpath", "normalize", "fspath", "fileURLToPath", "as_posix", "toString"})) {
      return {.text = subject.text, .items = subject.items, .is_foreign = subject.is_foreign};
    }
    if (name_ == "expanduser") {
      const bool in_home = path::is_within(subject.text, "~");
      return {in_home ? folder_value(run_, "~").text + subject.text.substr(1) : subject.text};
    }
    if (name_ == "resolve" && call_.arguments.empty()) return call_.receiver;
    if (name_ == "Path" && call_.arguments.size() == 1)
      return {.text = subject.text, .items = subject.items, .is_foreign = subject.is_foreign};
    const bool joins_paths = is_one_of(name_, {"join", "resolve"}) && (!call_.is_method || call_.owner == "path");
    if (name_ == "Path" || joins_paths) return joined("");
    if (name_ == "joinpath") return joined(call_.receiver.text);
    if (name_ == "dirname") return {is_known(subject.text) ? path::parent(subject.text) : unresolved_word().text};
    if (name_ == "home" || name_ == "homedir") return {folder_value(run_, "~").text};
    if (name_ == "slice" && call_.owner == "argv") return {.items = sliced(call_.receiver.items)};
    if (name_ == "getcwd" || name_ == "cwd") return {run_.cwd()};
    if (name_ == "gettempdir" || name_ == "tmpdir") return {folder_value(run_, "tmp").text};
    if (is_one_of(name_, {"mkdtemp", "mkstemp", "TemporaryDirectory", "NamedTemporaryFile", "TemporaryFile"}))
      return temporary_file();
    if (name_ == "format" && language_ == Language::python && call_.is_method) return formatted();
    if (name_ == "expandvars") return with_variables(subject.text);
    if (is_one_of(name_, {"glob", "iglob", "rglob"})) {
      const std::string pattern = text::replace_all(argument(0).text, "*", unresolved_word().text);
      return {(call_.owner == "glob" || !call_.is_method ? (pattern.starts_with('/') ? "" : "./")
                                                         : call_.receiver.text + "/") +
              pattern};
    }
    if (name_ == "getenv" || (name_ == "get" && call_.owner == "environ")) {
      const CodeValue value = code_variable(run_, argument(0).text);
      return is_known(value.text) || argument(1).text.empty() ? value : CodeValue{argument(1).text};
    }
    return {};
  }

  const CodeContext& context_;
  Run& run_;
  Language language_;
  const CodeCall& call_;
  std::string_view name_;  // without "Sync"
};

}  // namespace

CodeValue apply_call(const CodeContext& context, const CodeCall& call) {
  return CallEffects(context, call).apply();
}

CodeValue code_variable(const Run& run, std::string_view name) {
  if (name == "HOME" || name == "TMPDIR") return {folder_value(run, name == "HOME" ? "~" : "tmp").text};
  const auto value = run.variable(name);
  return value ? CodeValue{value->text} : CodeValue{.is_foreign = true};
}

}  // namespace sandcast::infer
