// The form that starts a job or a rollout, beside what the gate would do with it.

import { amended, go, to } from "../lib/address.js";
import { can, list, post } from "../lib/api.js";
import { el, fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { heedsTest, split } from "../lib/words.js";
import { form, submit, toast } from "../ui/actions.js";
import { debounced, field, input, select, suggest } from "../ui/inputs.js";
import { findings, TARGET_TYPES } from "../ui/jobs.js";
import { badge, body, card, heading, muted, nodeChips, notice, riskMark } from "../ui/parts.js";
import { planFields } from "../ui/plan.js";

const QUEUES = [
  ["", "Skip them"],
  ["3600", "Wait up to an hour"],
  ["86400", "Wait up to a day"],
  ["604800", "Wait up to a week"],
];

const COMMON = ["test.ping", "state.apply", "cmd.run", "grains.items", "pkg.install", "service.restart", "disk.usage"];

const DECISIONS = {
  run: ["ok", "Would run at once"],
  wait: ["pending", "Would wait for a lock or a window"],
  approval: ["pending", "Needs a second person"],
  refuse: ["refused", "Would be refused"],
};

export default async function run({ query }) {
  const groups = (await list("/resources/group")).map((group) => group.name);
  const controls = {
    target: input({ name: "target", value: query.target, required: true, autofocus: !query.target }),
    type: select(TARGET_TYPES, { name: "type", value: query.type }),
    fun: input({ name: "fun", value: query.fun, required: true, autofocus: Boolean(query.target) }),
    args: input({ name: "args", value: query.args }),
    queue: select(QUEUES, { name: "queue" }),
    override: input({ name: "override" }),
    waves: input({ name: "waves", type: "checkbox", checked: Boolean(query.waves) }),
  };
  const plan = planFields();
  const dryRun = submit("Dry run", { kind: "", value: "dry" });
  const preview = previewOf(controls);
  const settle = () => {
    plan.element.hidden = !controls.waves.checked;
    dryRun.disabled = !heedsTest(controls.fun.value.trim());
    dryRun.type = dryRun.disabled ? "button" : "submit"; // Enter presses the first that submits
  };
  const element = form(
    [fieldsOf(controls), plan.element, suggest(controls.fun, COMMON), suggest(controls.target, groups)],
    [dryRun, submit("Run", { iconName: "play" })],
    (choice) => start(controls, choice === "dry", plan),
  );
  element.addEventListener("input", settle);
  element.addEventListener("input", debounced(preview.update));
  settle();
  await preview.update();
  return [
    heading("Run a job", { about: "Pick the nodes and a function. The preview says what would happen." }),
    el("div.columns", card(null, body(element)), card("Preview", preview.element)),
  ];
}

function fieldsOf({ target, type, fun, args, queue, override, waves }) {
  return el(
    "div.fields",
    field("Target", target, "The nodes to run on. * is all of them."),
    field("Target type", type),
    field("Function", fun, "Such as state.apply or cmd.run."),
    field("Arguments", args, "As typed for salt: 'df -h' cwd=/srv"),
    field("Nodes that are away", queue),
    can("admin") && field("Reason to override", override, "Only to go past locks and closed windows."),
    el("div.whole", field("Roll out in waves", waves, "A few nodes at a time, stopping when too many fail.")),
  );
}

function selectorOf({ target, type }) {
  return { target: target.value.trim(), target_type: type.value };
}

async function requestOf(controls, dry) {
  const words = [...split(controls.args.value), ...(dry ? ["test=True"] : [])];
  const call = await post("/arguments", { function: controls.fun.value.trim(), words });
  return {
    ...selectorOf(controls),
    ...call,
    queue_seconds: Number(controls.queue.value),
    override: controls.override.value,
  };
}

async function start(controls, dry, plan) {
  const request = await requestOf(controls, dry);
  // Going back then finds the target and the function as they were. Arguments can be secret, and stay out of the history.
  const { target, type, fun } = controls;
  history.replaceState(null, "", amended({ target: target.value, type: type.value, fun: fun.value, args: "" }));
  if (controls.waves.checked && !dry)
    return go(to.rollout((await post("/rollouts", { ...request, plan: plan.read() })).id));
  const job = await post("/jobs", request);
  for (const text of job.notices ?? []) toast(text, "warn");
  go(to.job(job.jid));
}

function previewOf(controls) {
  const element = h("div.body.stack.preview", { "aria-live": "polite" });
  let latest = 0;
  const update = async () => {
    const turn = ++latest;
    const content = await judge(controls).catch((error) => notice("warn", error.message));
    if (turn === latest) fill(element, content);
  };
  return { element, update };
}

async function judge(controls) {
  if (!controls.target.value.trim()) return muted("Give a target to see which nodes it picks.");
  const whole = controls.fun.value.includes(".");
  const verdict = await (whole
    ? post("/jobs/judge", await requestOf(controls))
    : post("/targets", selectorOf(controls)));
  const leftOut = (ids, why) => ids?.length > 0 && [muted(`${count(ids.length, "node")} ${why}:`), nodeChips(ids)];
  const matched = verdict.matched ?? [];
  return [
    el("strong.figure", count(matched.length, "node")),
    verdict.decision && el("div.row", badge(...DECISIONS[verdict.decision]), riskMark(verdict.risk)),
    verdict.reason && notice("warn", verdict.reason),
    findings(verdict.findings),
    !verdict.reason && (verdict.holds ?? []).map((hold) => notice("warn", hold.why)),
    matched.length > 0 && nodeChips(matched, 30),
    leftOut(verdict.undecided, "left out, for lack of grains or pillar"),
    leftOut(verdict.strangers, "without an accepted key"),
  ];
}
