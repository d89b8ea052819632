// The inputs that say how a rollout spreads.

import { el } from "../lib/dom.js";
import { field, input } from "./inputs.js";

/** Gives the inputs, and read(), which gives the plan that they hold. */
export function planFields() {
  const size = input({ name: "size", value: "25%" });
  const canary = input({ name: "canary", placeholder: "None" });
  const failures = input({ name: "max_failures", value: "0", placeholder: "Any number" });
  const wait = input({ name: "wait_seconds", type: "number", min: 0, placeholder: "0" });
  return {
    element: el(
      "div.fields",
      field("Wave size", size, "A number of nodes, or a share such as 25%."),
      field("Canary", canary, "A first wave, all of which must succeed."),
      field("Failures allowed", failures, "Beyond so many, no more nodes are started."),
      field("Rest between waves", wait, "In seconds."),
    ),
    read: () => ({
      size: size.value,
      canary: canary.value,
      max_failures: failures.value,
      wait_seconds: Number(wait.value),
    }),
  };
}
