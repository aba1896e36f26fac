
// Text from logs only ever becomes a text node, never markup.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["breaks", "blocked", "outside", "unknown", "degrades", "works"];
const ROWS_PER_PAGE = 100;
const CAUSES_SHOWN = 15;
// Where a call's row has each verdict. Its reason comes next.
const COLUMNS = { today: 3, proposal: 5, recommended: 7 };
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en-US");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (n) => {
  const share = (100 * n) / Math.max(data.holdout, 1);
  return `${share.toFixed(share > 0 && share < 9.95 ? 1 : 0)}%`;
};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);
const quiet = (text) => html("span", { class: "quiet" }, text);

const code = (text) => html("code", {}, text);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const fields = (pairs) => html("dl", {}, ...pairs.filter(([, value]) => value)
  .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
const linkTo = (view, text) => html("a", { href: `#${new URLSearchParams({ at: "commands", ...view })}` }, text);

// The body is built on first opening, so that thousands of entries cost nothing until then.
function folded(summary, body, attributes = {}) {
  const details = html("details", {}, html("summary", attributes, ...summary));
  details.addEventListener("toggle", () => details.append(body()), { once: true });
  return details;
}

function reasonFields(reason) {
  const fixes = reason.fixes.map((fix) => html("div", {}, fix.startsWith("sandcast ") ? code(fix) : fix));
  const unseen = "Only held-out calls need this, so the tested policy lacks it. The policy below grants it.";
  return [["Denied", code(reason.need)], ["Needed for", reason.because], ["Rule", reason.rule],
    ["Not seen before", reason.unseen && unseen],
    ["Fix", fixes.length ? html("div", {}, ...fixes) : "No grant allows it. Run the command yourself."]];
}

function drawCauses() {
  const entries = data.causes.map((cause, index) => {
    const reason = data.reasons[cause.reason - 1];
    const list = linkTo({ cause: index }, `List ${counted(cause.calls.length, "call")}`);
    return folded([cause.title, ...(reason.unseen ? [html("span", { class: "tag" }, "not seen before")] : []),
      quiet(counted(cause.calls.length, "call"))],
    () => fields([["Example", code(cause.example)], ...reasonFields(reason), ["Calls", list]]));
  });
  const rest = entries.splice(CAUSES_SHOWN);
  byId("causes").append(...entries);
  if (rest.length) byId("causes").append(folded([`Show ${counted(rest.length, "more cause")}`], () => html("div", {}, ...rest)));
  if (!entries.length) byId("causes").append("Nothing that is known.");
}

function drawOutcome() {
  byId("project").textContent = data.project;
  byId("subtitle").textContent = data.subtitle;
  byId("warnings").append(...data.warnings.map((text) => html("p", { class: "warning" }, text)));
  if (!data.holdout) {
    byId("method").textContent = "There are too few calls to hold any out, so there is no forecast yet.";
    return byId("held-out").remove();
  }
  byId("method").textContent = `The newest ${counted(data.holdout, "call")}, judged today and under a policy ` +
    `learned from the ${number(data.train)} before them. Builds and tests are assumed to stay in the project.`;
  data.bars.forEach((bar, index) => {
    const present = VERDICTS.filter((verdict) => bar[verdict] > 0);
    const describe = (verdict) => `${verdict}: ${number(bar[verdict])}`;
    const parts = present.map((v) => html("span", { class: v, style: `flex: ${bar[v]} 0 2px`, title: describe(v) }));
    const list = linkTo({ verdict: "breaks", under: Object.keys(COLUMNS)[index] }, counted(bar.breaks, "call"));
    byId("bars").append(html("div", { class: "bar" }, html("span", {}, bar.label),
      html("div", { class: "track", role: "img", "aria-label": present.map(describe).join(", ") }, ...parts),
      html("span", {}, html("strong", {}, percent(bar.breaks)), " break: ", list, quiet(`95%: ${bar.interval}`))));
  });
  byId("legend").append(...VERDICTS.map((verdict) => html("span", { class: verdict }, html("i", {}), verdict)));
  const { before, after, estimated } = data.approvals;
  byId("approvals").textContent = `With the recommended items, approvals go from ${number(before)} to ${number(after)}` +
    `${estimated ? " (an estimate: the logs do not record them)" : ""}. ` +
    `Of the calls that break, ${number(data.bars[2].no_way_round)} would fail even with your approval.`;
  drawCauses();
}

// At the width that it has, so that its text keeps its size.
function drawGrowth() {
  const lines = [
    ["today", "breaks", () => data.bars[0].breaks],
    ["proposal", "unknown", (step) => step.proposed],
    ["with recommended", "works", (step) => step.recommended],
  ];
  const chart = byId("chart");
  const right = chart.clientWidth - 25;
  const highest = Math.max(1, ...lines.flatMap(([, , value]) => data.growth.map(value)));
  const stride = Math.ceil((100 * highest) / data.holdout / 4);
  const top = (4 * stride * data.holdout) / 100;
  const x = (learned) => 45 + ((right - 45) * learned) / data.train;
  const y = (breaks) => 215 - (200 * breaks) / top;
  const label = (at, level, anchor, text) => svg("text", { x: at, y: level, "text-anchor": anchor, class: "quiet" }, text);
  chart.replaceChildren(label((45 + right) / 2, 255, "middle", "calls learned from"));
  for (let tick = 0; tick <= 4; tick++) {
    const level = y((top * tick) / 4);
    chart.append(svg("line", { x1: 45, x2: right, y1: level, y2: level }), label(38, level + 4, "end", `${stride * tick}%`));
  }
  const every = Math.ceil((data.growth.length * 55) / (right - 45));
  chart.append(...data.growth.filter((_, index) => index % every === 0)
    .map((step) => label(x(step.learned), 235, "middle", number(step.learned))));
  chart.append(...lines.map(([, colour, value]) =>
    svg("polyline", { class: colour, points: data.growth.map((step) => `${x(step.learned)},${y(value(step))}`).join(" ") })));
  byId("lines").replaceChildren(...lines.map(([name, colour, value]) =>
    html("span", { class: colour }, html("i", {}), `${name} ${percent(value(data.growth.at(-1)))}`)));
  chart.setAttribute("aria-label", "Breaks with the recommended items: " +
    data.growth.map((step) => `${percent(step.recommended)} after ${counted(step.learned, "call")}`).join(", "));
}

function withoutIt(rule) {
  if (rule.breaks_without > 0) return `${counted(rule.breaks_without, "more call")} would break.`;
  if (rule.breaks_without === 0) return "No more calls break: they carry on, or fail for another reason too.";
  return rule.source && rule.standing !== "never" && "Not worked out here; sandcast explain ID tells.";
}

function evidenceOf(rule) {
  const used = rule.calls && `${counted(rule.calls, "call")} in ${counted(rule.sessions, "session")}, ` +
    `${rule.first.slice(0, 10)} to ${rule.last.slice(0, 10)}`;
  const others = rule.calls - rule.examples.reduce((sum, example) => sum + example.calls, 0);
  const examples = rule.calls && html("div", {},
    ...rule.examples.map((example) => html("div", {}, quiet(`${example.calls}× `), code(shortened(example.command, 400)))),
    ...(others ? [quiet(`and ${counted(others, "more call")}. `)] : []),
    linkTo({ rule: rule.portable_id }, `List all ${counted(rule.calls, "call")}`));
  return fields([["Why", rule.why], ["Risk", rule.risk], ["Cost", rule.cost], ["Without it", withoutIt(rule)],
    ["To grant it", rule.accept && code(rule.accept)], ["Source", rule.source], ["Knowledge", rule.entries?.join(", ")],
    [rule.standing === "guard" ? "Met by" : "Used by", used], ["Commands", examples]]);
}

function drawRules() {
  const groups = [
    ["Granted", ["granted", "accepted", "stored"], true], ["For review: recommended", ["recommended"], true],
    ["For review: not recommended", ["pending"]], ["Refused", ["refused"]], ["Never granted", ["never"]],
    ["Guards", ["guard"]],
  ];
  for (const [title, standings, open] of groups) {
    const rules = data.rules.filter((rule) => standings.includes(rule.standing));
    if (!rules.length) continue;
    const list = () => html("div", {}, ...rules.map((rule) =>
      folded([code(rule.portable_id), quiet(rule.calls ? counted(rule.calls, "call") : "")], () => evidenceOf(rule))));
    byId("rules").append(html("h3", {}, title),
      open || rules.length <= 12 ? list() : folded([`Show all ${number(rules.length)}`], list));
  }
  if (!data.gaps.length) return;
  byId("rules").append(html("h3", {}, "What is not enforced"), html("ul", {}, ...data.gaps.map((gap) => html("li", {}, gap))));
}

// A phrase that starts at the start of a word, with any white space between its words.
function phrasePattern(phrase) {
  const words = phrase.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words[0] && new RegExp(`(${/^\w/.test(words[0]) ? "\\b" : ""}${words.join("\\s+")})`, "i");
}

function callEntry(row, pattern) {
  const [date, agent, command] = row;
  const verdicts = Object.values(COLUMNS).map((column) =>
    html("span", { class: VERDICTS.includes(row[column]) ? row[column] : "" }, row[column] ?? ""));
  const parts = pattern ? data.commands[command].split(pattern) : [data.commands[command]];
  const text = html("code", {}, ...parts.map((part, index) => (index % 2 ? html("mark", {}, part) : part)));
  const body = () => {
    const stops = Object.entries(COLUMNS).filter(([, column]) => row[column + 1]).flatMap(([name, column]) =>
      [[name === "today" ? "Today" : `With the ${name === "proposal" ? name : "recommended"}`, html("strong", { class: row[column] }, row[column])],
        ...reasonFields(data.reasons[row[column + 1] - 1])]);
    return fields([["Agent", agent], ...stops, ["Denied", !stops.length && "Nothing that stops it, as far as is known."]]);
  };
  return folded([html("span", {}, date), ...verdicts, text], body, { class: "call" });
}

// The view lives in the address, so that Back, a reload and a shared link all show the same.
const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function changeView(changes, replaces = false) {
  const next = Object.entries({ ...view(), at: "", page: "", ...changes }).filter(([, value]) => value !== "");
  history[replaces ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(next)}`);
  drawCommands();
}

function drawCommands() {
  const { search = "", verdict = "", under = "today", page = "0", rule, cause } = view();
  const only = data.calls_of_rules[data.rules.findIndex((one) => one.portable_id === rule)] ?? data.causes[cause]?.calls;
  // The held-out calls by default, so that a count here is the one at the top.
  const scope = view().scope ?? (data.holdout && !only ? "held-out" : "all");
  for (const [id, value] of Object.entries({ search, scope, verdict, under })) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  const pattern = phrasePattern(search);
  const found = data.commands.map((command) => !pattern || pattern.test(command));
  const matching = (only ? only.map((position) => data.calls[position]) : data.calls).filter((row) => found[row[2]] &&
    (scope === "all" || row[COLUMNS.proposal]) && (!verdict || row[COLUMNS[under]] === verdict)).reverse();
  const first = ROWS_PER_PAGE * Math.max(0, Math.min(Number(page) || 0, Math.ceil(matching.length / ROWS_PER_PAGE) - 1));
  const shown = matching.slice(first, first + ROWS_PER_PAGE);
  byId("rows").replaceChildren(...shown.map((row) => callEntry(row, pattern)));
  byId("count").textContent = shown.length
    ? `${number(first + 1)} to ${number(first + shown.length)} of ${number(matching.length)}` : "No command matches";
  byId("only").replaceChildren(...(only
    ? ["Only the calls of ", code(data.causes[cause]?.title ?? rule), ". ", linkTo({}, "Show the others too")] : []));
  for (const [id, step, isLast] of [["previous", -1, first === 0], ["next", 1, first + ROWS_PER_PAGE >= matching.length]]) {
    // Not `disabled`, which would drop the keyboard's focus.
    byId(id).setAttribute("aria-disabled", isLast);
    byId(id).onclick = () => isLast || changeView({ page: first / ROWS_PER_PAGE + step });
  }
}

function followAddress() {
  drawCommands();
  byId(view().at)?.scrollIntoView();
}

drawOutcome();
if (data.growth.length && data.holdout) {
  drawGrowth();
  addEventListener("resize", drawGrowth);
} else {
  byId("growth").remove();
  document.querySelector("a[href='#at=growth']").remove();
}
drawRules();
if (data.holdout) byId("scope").append(html("option", { value: "held-out" }, `the ${number(data.holdout)} held out`));
byId("scope").append(html("option", { value: "all" }, `all ${number(data.calls.length)}`));
byId("verdict").append(...[...VERDICTS, "not run"].map((verdict) => html("option", {}, verdict)));
for (const id of ["search", "scope", "verdict", "under"]) {
  // Each letter of a search is no step of its own for Back.
  byId(id).addEventListener("input", () => changeView({ [id]: byId(id).value }, id === "search" && "search" in view()));
}
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    byId(link.hash.replace("#at=", "")).scrollIntoView();
  });
}
for (const event of ["hashchange", "pageshow"]) addEventListener(event, followAddress);
drawCommands();
