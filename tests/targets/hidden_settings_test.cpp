// The registry that a hidden ~/.npmrc names reaches npm, or a gap says that it does not.
#include "targets/common/npmrc.hpp"
#include "targets/workbench.hpp"

namespace sandcast::test {
namespace {

constexpr const char* mirror_line = "registry=https://mirror.example/npm/\n";
constexpr const char* mirror_variable = "NPM_CONFIG_GLOBALCONFIG";

template <class Check>
void with_mirror(const Strings& names, Check check, Platform platform = Platform::linux_os) {
  for (const auto& name : names) {
    CAPTURE(name);
    Workbench bench(name, platform);
    bench.add(RuleKind::deny_read, "~/.npmrc", true);
    bench.add(RuleKind::deny_env, "NPM_TOKEN");
    bench.put("~/.npmrc", mirror_line);
    check(bench);
  }
}

template <class Check>
void with_agents(Check check) {
  with_mirror({"claude", "codex"}, check);
}

// The settings in the copy that the config names; empty when it names none.
std::string passed_on(const Workbench& bench) {
  const auto files = bench.render().files;
  for (const auto& file : files) {
    if (!path_covers(bench.site.state_dir(), file.path)) continue;
    CHECK(text::contains(files[0].content, mirror_variable));
    CHECK(text::contains(files[0].content, "\"" + file.path + "\""));
    return file.content.substr(file.content.find('\n') + 1);
  }
  CHECK_FALSE(text::contains(files[0].content, bench.site.state_dir()));
  return "";
}

void set_in_user_config(Workbench& bench, const std::string& name, const std::string& value) {
  bench.put("~/.claude/settings.json", R"({"env": {")" + name + R"(": ")" + value + "\"}}");
  bench.put("~/.codex/config.toml", "[shell_environment_policy]\nset = { " + name + " = \"" + value + "\" }\n");
}

TEST_CASE("npm keeps every setting but its secrets and proxies") {
  CHECK(targets::harmless_npm_settings(
            "\xEF\xBB\xBFregistry = https://mirror.example/api/npm/\r\n"
            "//mirror.example/:_authToken=abc\n_auth=abc\n"
            "@a:registry=\"https://a.example/\"\n"
            "@b:registry=https://me:pw@b.example/\n"
            "@c:registry=https://c.example/k3J9xQ2mPa7Lw0Zt/team/\n"
            "@d:registry=https://d.example/?key=abc\n"
            "cache=~/.cache/npm ; was: abc\nignore-scripts\nmin-release-age = 7\ninit-author-name=\"A #1\" # abc\n"
            "https-proxy=http://proxy.example\nsentry-api-key=abc\n//a.example/:username=me\n") ==
        "registry=https://mirror.example/api/npm/\n@a:registry=\"https://a.example/\"\ncache=~/.cache/npm\n"
        "ignore-scripts\nmin-release-age=7\ninit-author-name=\"A #1\"\n");
}

TEST_CASE("an agent's npm is given the registries of ~/.npmrc, and no token") {
  with_agents([](Workbench& bench) {
    bench.put("~/.npmrc",
              "\xEF\xBB\xBF\r\nregistry = https://mirror.example/npm/\r\n//other.example/:_authToken=a\r\n");
    CHECK(passed_on(bench) == mirror_line);
    CHECK(gap(bench.proposed(), "npm-mirror") + gap(bench.proposed(), "npm-token") == "");
    CHECK(bench.apply());
    CHECK_FALSE(bench.apply());

    bench.put("~/.npmrc", std::string(mirror_line) + "//mirror.example/npm/:_authToken=hunter2\n" +
                              "@a:registry=https://me:hunter2@a.example/\n");
    CHECK(passed_on(bench) == mirror_line);
    CHECK(text::contains(gap(bench.proposed(), "npm-token"), "asks mirror.example without"));
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "for `@a:registry`, so"));
  });
}

TEST_CASE("npm's variable goes once no hidden file has a setting for it") {
  with_agents([](Workbench& bench) {
    bench.apply();
    bench.put("~/.npmrc", "; registry=https://old.example/\n_auth=abc\n");
    CHECK(passed_on(bench) == "");
    CHECK(gap(bench.proposed(), "npm-mirror") == "");
  });
  with_mirror({"codex"}, [](Workbench& bench) {
    bench.apply();
    bench.options.answers["--codex-credentials"] = "readable";
    CHECK(passed_on(bench) == "");
  });
}

TEST_CASE("the copy keeps the settings of npm's global file, unless one is a credential") {
  with_agents([](Workbench& bench) {
    bench.site.environment["PATH"] = "bin:/opt/node/bin";
    bench.put("/opt/node/bin/node", "");
    bench.put("/opt/node/etc/npmrc", "ignore-scripts\n");
    CHECK(passed_on(bench) == std::string("ignore-scripts\n") + mirror_line);

    bench.put("/opt/npm/bin/npm-cli.js", "");
    bench.disk.put_symlink("/opt/node/bin/npm", "/opt/npm/bin/npm-cli.js");
    bench.put("/opt/npm/npmrc", "globalconfig=/etc/npmrc\n");
    bench.put("/etc/npmrc", "fund=false\n");
    CHECK(passed_on(bench) == std::string("fund=false\n") + mirror_line);

    bench.put("/etc/npmrc", "//mirror.example/:_authToken=a\n");
    CHECK(passed_on(bench) == "");
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "--global"));
  });
}

TEST_CASE("npm's variables that the user set stay in force") {
  with_agents([](Workbench& bench) {
    bench.options.scope = targets::Scope::user;
    set_in_user_config(bench, mirror_variable, "/srv/mine");
    CHECK(passed_on(bench) == "");
    CHECK(text::contains(bench.render().files[0].content, "/srv/mine"));
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), mirror_variable));

    bench.options.scope = targets::Scope::local;
    CHECK(passed_on(bench) == "");
    set_in_user_config(bench, "NPM_CONFIG_USERCONFIG", "/srv/mine");
    CHECK(passed_on(bench) + gap(bench.proposed(), "npm-mirror") == "");
    set_in_user_config(bench, "EDITOR", "vi");
    CHECK(passed_on(bench) == mirror_line);
    bench.site.environment["npm_config_globalconfig"] = "/srv/mine";
    CHECK(passed_on(bench) == "");
  });
  with_mirror({"codex"}, [](Workbench& bench) {
    bench.put("~/.codex/config.toml", "shell_environment_policy.include_only = ['PATH']\n");
    CHECK(passed_on(bench) == "");
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "include_only"));
    bench.put("~/.codex/config.toml", "shell_environment_policy.include_only = ['PATH', 'npm_*']\n");
    CHECK(passed_on(bench) == mirror_line);
  });
}

TEST_CASE("a shared config names no copy, and an export only one that is in place") {
  with_agents([](Workbench& bench) {
    bench.apply();
    bench.options.exported = true;
    CHECK(passed_on(bench) == mirror_line);
    bench.put("~/.npmrc", "registry=https://new.example/\n");
    CHECK(passed_on(bench) == "");
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "sandcast apply"));
    bench.options = {.scope = targets::Scope::project};
    CHECK(passed_on(bench) == "");
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "local scope"));
  });
}

TEST_CASE("an enforcer that sets no variable tells of the registry until something else names it") {
  const auto check = [](Workbench& bench) {
    CHECK(text::contains(gap(bench.proposed(), "npm-mirror"), "project's .npmrc"));
    bench.site.environment["NPM_CONFIG_REGISTRY"] = "https://mirror.example/npm/";
    CHECK(gap(bench.proposed(), "npm-mirror").empty() != text::is_one_of(bench.target.name(), {"docker", "openhands"}));
    bench.site.environment.erase("NPM_CONFIG_REGISTRY");
    bench.put("./.npmrc", mirror_line);
    CHECK(gap(bench.proposed(), "npm-mirror") == "");
  };
  with_mirror({"srt", "seatbelt", "gemini", "nono", "docker", "openhands"}, check, Platform::macos);
}

TEST_CASE("a registry that npm's global file names too is not lost, except in a container") {
  with_mirror({"srt", "docker"}, [](Workbench& bench) {
    bench.site.environment["PATH"] = "/opt/node/bin";
    bench.put("/opt/node/bin/node", "");
    bench.put("/opt/node/etc/npmrc", mirror_line);
    CHECK(gap(bench.proposed(), "npm-mirror").empty() == (bench.target.name() == "srt"));
  });
}

TEST_CASE("our own sandbox's stand-ins and variables are part of what it enforces") {
  with_mirror({"sandcast"}, [](Workbench& bench) {
    bench.add(RuleKind::deny_read, "~/.m2/settings.xml", true);
    bench.put("~/.m2/settings.xml", "<settings><password>hunter2</password></settings>");
    const Enforced enforced = bench.proposed();
    REQUIRE(enforced.stand_ins.size() == 2);
    CHECK(enforced.stand_ins[0].content == mirror_line);
    CHECK(enforced.set_env.back().name == "NPM_CONFIG_USERCONFIG");
    CHECK(enforced.set_env.back().value == enforced.stand_ins[0].path);
    CHECK(enforced.stand_ins[1].path.empty());
    CHECK_FALSE(text::contains(enforced.stand_ins[1].content, "hunter2"));
    CHECK(enforced.lost_registries.empty());
  });
}

TEST_CASE("a mirror of Yarn, Bun or Maven in a hidden file is a gap until the project names it") {
  struct Row {
    std::string file, content, sign, project_file, project_content;
  };
  for (const auto& row : std::vector<Row>{
           {"~/.yarnrc.yml",
            "# npmRegistryServer: https://old.example\r\nnpmRegistryServer: \"https://me:hunter2@m.example/x\"\r\n",
            "./yarn.lock", "./.yarnrc.yml", "npmRegistryServer: https://m.example"},
           {"~/.bunfig.toml", "[install]\nregistry = { url = 'https://m.example', token = 'hunter2' }\n", "./bun.lock",
            "./bunfig.toml", "install.registry = 'https://m.example'"},
           {"~/.m2/settings.xml",
            "<settings xmlns=\"http://ns.example\"><!-- <mirror><url>http://old.example</url></mirror> -->\n"
            "<mirror>\n<id>a</id>\n<url>https://m.example</url></mirror></settings>",
            "./pom.xml", "./.mvn/maven.config", "--settings=.mvn/own.xml"},
       }) {
    for (const auto& name : targets::target_names()) {
      CAPTURE(name);
      CAPTURE(row.file);
      Workbench bench(name, Platform::macos);
      bench.add(RuleKind::deny_read, row.file, true);
      bench.put(row.file, row.content);
      CHECK(gap(bench.proposed(), "hidden-mirror") == "");
      bench.put(row.sign, "");
      CHECK(text::contains(gap(bench.proposed(), "hidden-mirror"), row.file + " hides its mirror m.example, so"));
      bench.put(row.project_file, row.project_content);
      CHECK(gap(bench.proposed(), "hidden-mirror") == "");
    }
  }
}

TEST_CASE("the settings that another tool loses are named, and its secrets are not") {
  for (const auto& row : std::vector<Strings>{
           {"~/.yarnrc.yml", "enableScripts: false\r\nnpmAuthToken: hunter2\r\n", "Yarn: enableScripts."},
           {"~/.bunfig.toml", "[install]\nexact = true\nminimumReleaseAge = 9\n",
            "install.exact, install.minimumReleaseAge."},
           {"~/.m2/settings.xml", "<settings><offline>true</offline><servers>hunter2</servers></settings>",
            "Maven: offline."},
           {"~/.gradle/gradle.properties", "# a=1\norg.gradle.jvmargs = -Xmx4g\nrepoPassword=hunter2\n",
            "Gradle: org.gradle.jvmargs."},
       }) {
    CAPTURE(row[0]);
    Workbench bench("claude");
    bench.put(row[0], row[1]);
    CHECK(gap(bench.proposed(), "lost-settings") == "");
    bench.add(RuleKind::deny_read, row[0], true);
    const std::string told = gap(bench.proposed(), "lost-settings");
    CHECK_MESSAGE(text::contains(told, row[2]), told);
    CHECK_FALSE(text::contains(told, "hunter2"));
  }
}

}  // namespace
TEST_CASE("only on macOS is Java told to reach the proxy over IPv4") {
  for (const auto platform : {Platform::linux_os, Platform::macos}) {
    const Workbench bench("sandcast", platform);
    const auto set = bench.target.read_back(bench.policy, bench.site, bench.disk, bench.options).set_env;
    const SetVariable wanted{"JAVA_TOOL_OPTIONS", "-Djava.net.preferIPv4Stack=true", true};
    CHECK(std::count(set.begin(), set.end(), wanted) == (platform == Platform::macos ? 1 : 0));
  }
}

}  // namespace sandcast::test
