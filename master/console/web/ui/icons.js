// The icons, each one stroked path on a grid of 24.

import { svg } from "../lib/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const DISC = ring(12, 12, 9);

const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  approval: "M12 3l7.5 3v6c0 4.5-3.5 7.5-7.5 9-4-1.5-7.5-4.5-7.5-9V6zM9 12l2 2 4-4",
  audit: "M6 3h9l4 4v14H6zM9.5 11h6M9.5 14.5h6M9.5 18h3",
  bolt: "M13 3 5 13.5h6L10.5 21 19 10h-6z",
  book: "M5 19V5a2 2 0 0 1 2-2h12v14H7a2 2 0 0 0 0 4h12M9.5 8h5",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${DISC}M12 7.5V12l3 2`,
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  cross: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  drift: "M3 17h18M3 13c5 0 6-1 9-4s5-4 9-4",
  git: `${ring(7, 5.5, 2)}${ring(7, 18.5, 2)}${ring(17, 8, 2)}M7 7.5v9M17 10c0 5-10 2.5-10 6.5`,
  key: `${ring(8, 15.5, 4)}M11 12.5 20 3.5M16.5 7l3 3`,
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  lock: "M5 11h14v10H5zM8 11V7.5a4 4 0 0 1 8 0V11",
  menu: "M4 7h16M4 12h16M4 17h16",
  mesh: `${ring(12, 5.5, 2.5)}${ring(5.5, 18, 2.5)}${ring(18.5, 18, 2.5)}M10.8 7.8l-4 8M13.2 7.8l4 8M8 18h8`,
  node: "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h.1M7.5 16.5h.1",
  people: `${ring(9, 8, 3.5)}M2.5 20a6.5 6.5 0 0 1 13 0M16 4.8a3.5 3.5 0 0 1 0 6.4M18.5 14.5a6.5 6.5 0 0 1 3 5.5`,
  play: "M7 4.5v15l12-7.5z",
  plus: "M12 5v14M5 12h14",
  rollout: "M5 20v-4M10 20v-8M15 20V8M20 20V4",
  search: `${ring(11, 11, 6.5)}M16 16l4.5 4.5`,
  sync: "M20 5v5h-5M4 19v-5h5M19.5 10A8 8 0 0 0 5 8M4.5 14A8 8 0 0 0 19 16",
  terminal: "M3 5h18v14H3zM7 10l3 2.5L7 15M12.5 15H17",
  theme: `${DISC}M12 3v18M12 8l6.5-2M12 13l8.5-3M12 18l8.5-3`,
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
