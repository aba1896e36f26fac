
// Text from logs only ever becomes a text node, never markup.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["breaks", "blocked", "outside", "unknown", "degrades", "works"];
const ROWS_PER_PAGE = 100;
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

function drawOutcome() {
  byId("project").textContent = data.project;
  byId("subtitle").textContent = data.subtitle;
  byId("warnings").append(...data.warnings.map((text) => html("p", { class: "warning" }, text)));
  byId("method").textContent = `The newest ${counted(data.holdout, "call")}, judged today and under a policy ` +
    `learned from the ${number(data.train)} before them. Builds and tests are assumed to stay in the project.`;
  for (const bar of data.bars) {
    const present = VERDICTS.filter((verdict) => bar[verdict] > 0);
    const describe = (verdict) => `${verdict}: ${number(bar[verdict])}`;
    const parts = present.map((v) => html("span", { class: v, style: `flex: ${bar[v]} 0 2px`, title: describe(v) }));
    byId("bars").append(html("div", { class: "bar" }, html("span", {}, bar.label),
      html("div", { class: "track", role: "img", "aria-label": present.map(describe).join(", ") }, ...parts),
      html("span", {}, html("strong", {}, percent(bar.breaks)), ` break (${number(bar.breaks)}) `,
        quiet(`95%: ${bar.interval}`))));
  }
  byId("legend").append(...VERDICTS.map((verdict) => html("span", { class: verdict }, html("i", {}), verdict)));
  const { before, after, estimated } = data.approvals;
  byId("approvals").textContent = `With the recommended items, approvals go from ${number(before)} to ${number(after)}` +
    `${estimated ? " (an estimate: the logs do not record them)" : ""}. ` +
    `Breaks with no way round: ${number(data.bars[2].no_way_round)}.`;
  byId("causes").append(...data.causes.slice(0, 15).map((cause) => html("tr", {},
    html("td", { class: "number" }, number(cause.calls)), html("td", {}, cause.title),
    html("td", {}, html("code", {}, cause.example)))));
  if (!data.causes.length) byId("causes").append(html("tr", {}, html("td", { colspan: 3 }, "Nothing that is known.")));
}

function drawGrowth() {
  if (!data.growth.length || !data.holdout) return byId("growth").remove();
  const lines = [
    ["today", "breaks", () => data.bars[0].breaks],
    ["proposal", "unknown", (step) => step.proposed],
    ["with recommended", "works", (step) => step.recommended],
  ];
  const highest = Math.max(1, ...lines.flatMap(([, , value]) => data.growth.map(value)));
  const stride = Math.ceil((100 * highest) / data.holdout / 4);
  const top = (4 * stride * data.holdout) / 100;
  const x = (learned) => 55 + (660 * learned) / data.train;
  const y = (breaks) => 235 - (220 * breaks) / top;
  const chart = byId("chart");
  for (let tick = 0; tick <= 4; tick++) {
    const level = y((top * tick) / 4);
    chart.append(svg("line", { x1: 55, x2: 715, y1: level, y2: level }),
      svg("text", { x: 47, y: level + 4, "text-anchor": "end", class: "quiet" }, `${stride * tick}%`));
  }
  chart.append(...data.growth.map((step) =>
    svg("text", { x: x(step.learned), y: 255, "text-anchor": "middle", class: "quiet" }, number(step.learned))),
    svg("text", { x: 385, y: 275, "text-anchor": "middle", class: "quiet" }, "calls learned from"));
  const last = data.growth.at(-1);
  let lowestLabel = -Infinity;
  for (const [label, colour, value] of [...lines].sort((a, b) => b[2](last) - a[2](last))) {
    lowestLabel = Math.max(y(value(last)) + 4, lowestLabel + 15);
    const points = data.growth.map((step) => `${x(step.learned)},${y(value(step))}`).join(" ");
    chart.append(svg("polyline", { class: colour, points }),
      svg("text", { class: colour, x: 723, y: lowestLabel }, `${label} ${percent(value(last))}`));
  }
  chart.setAttribute("aria-label", "Breaks with the recommended items: " +
    data.growth.map((step) => `${percent(step.recommended)} after ${counted(step.learned, "call")}`).join(", "));
}

function evidenceOf(rule) {
  const used = rule.calls && `${counted(rule.calls, "call")} in ${counted(rule.sessions, "session")}, ` +
    `${rule.first.slice(0, 10)} to ${rule.last.slice(0, 10)}`;
  const examples = rule.examples.length && html("div", {}, ...rule.examples.map((example) =>
    html("div", {}, quiet(`${example.calls}× `), html("code", {}, example.command.slice(0, 400)))));
  const fields = [["Why", rule.why], ["Risk", rule.risk], ["Cost", rule.cost], ["Source", rule.source],
    ["Knowledge", rule.entries?.join(", ")], ["Used by", used], ["Commands", examples]];
  return html("dl", {}, ...fields.filter(([, value]) => value)
    .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

// The body is built on first opening, so that thousands of rules cost nothing until then.
function folded(summary, body) {
  const details = html("details", {}, html("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(body()), { once: true });
  return details;
}

function drawRules() {
  const groups = [
    ["Granted", ["granted", "accepted", "stored"], true], ["For review: recommended", ["recommended"], true],
    ["For review: not recommended", ["pending"]], ["Refused", ["refused"]], ["Never granted", ["never"]],
    ["Guards", ["guard"]],
  ];
  for (const [title, standings, open] of groups) {
    const rules = data.rules.filter((rule) => standings.includes(rule.standing)).sort((a, b) => b.calls - a.calls);
    if (!rules.length) continue;
    const list = () => html("div", {}, ...rules.map((rule) => folded(
      [html("code", {}, rule.portable_id), quiet(rule.calls ? counted(rule.calls, "call") : "")], () => evidenceOf(rule))));
    byId("rules").append(html("h3", {}, title),
      open || rules.length <= 12 ? list() : folded([`Show all ${number(rules.length)}`], list));
  }
  if (!data.gaps.length) return;
  byId("rules").append(html("h3", {}, "What is not enforced"), html("ul", {}, ...data.gaps.map((gap) => html("li", {}, gap))));
}

function drawCommands() {
  const newestFirst = data.calls.reverse();
  const searchable = data.commands.map((command) => command.toLowerCase());
  let matching = newestFirst;
  let first = 0;
  const verdictCell = (verdict) => html("td", { class: VERDICTS.includes(verdict) ? verdict : "quiet" }, verdict ?? "");
  function show() {
    const page = matching.slice(first, first + ROWS_PER_PAGE);
    byId("rows").replaceChildren(...page.map(([date, agent, command, today, proposed, recommended]) => html("tr", {},
      html("td", {}, date), html("td", {}, agent), ...[today, proposed, recommended].map(verdictCell),
      html("td", {}, html("code", {}, data.commands[command])))));
    byId("count").textContent = page.length
      ? `${number(first + 1)} to ${number(first + page.length)} of ${number(matching.length)}` : "No command matches";
    // Not `disabled`, which would drop the keyboard's focus.
    byId("previous").setAttribute("aria-disabled", first === 0);
    byId("next").setAttribute("aria-disabled", first + ROWS_PER_PAGE >= matching.length);
  }
  function filter() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const found = searchable.map((command) => words.every((word) => command.includes(word)));
    const [verdict, column] = [byId("verdict").value, Number(byId("column").value)];
    matching = newestFirst.filter((row) => found[row[2]] && (!verdict || row[column] === verdict));
    first = 0;
    show();
  }
  function turn(rows) {
    if (first + rows >= 0 && first + rows < matching.length) first += rows;
    show();
  }
  byId("verdict").append(...[...VERDICTS, "not run"].map((verdict) => html("option", {}, verdict)));
  for (const id of ["search", "verdict", "column"]) byId(id).addEventListener("input", filter);
  byId("previous").addEventListener("click", () => turn(-ROWS_PER_PAGE));
  byId("next").addEventListener("click", () => turn(ROWS_PER_PAGE));
  show();
}

drawOutcome();
drawGrowth();
drawRules();
drawCommands();
