// The event bus, from the moment that the page is opened.

import { here } from "../lib/address.js";
import { lines } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { filters, searchBox } from "../ui/inputs.js";
import { ago, card, code, empty, fold, heading } from "../ui/parts.js";
import { data } from "../ui/values.js";

const KEPT = 200;
const PACE = 1000;

export default async function events({ signal }) {
  const feed = { events: [], after: -1, problem: null };
  const load = () => {
    const { problem } = feed;
    if (problem) {
      follow(feed, signal);
      throw problem;
    }
    return feed.events.filter(wanted);
  };
  follow(feed, signal);
  return [
    heading("Events", { about: `The newest ${KEPT} events since this page was opened.` }),
    filters(searchBox("tag", "Keep only tags that hold this")),
    await live(signal, { load, draw, pace: () => PACE }),
  ];
}

function wanted(event) {
  return event.tag.includes(here().query.tag ?? "");
}

// After a break it is called again, and goes on from the last event that it had.
async function follow(feed, signal) {
  feed.problem = null;
  try {
    for await (const event of lines("/events", { after: feed.after, follow: true }, signal)) {
      feed.after = event.cursor;
      if (wanted(event)) feed.events = [event, ...feed.events.slice(0, KEPT - 1)];
    }
    feed.problem = new Error("The master ended the stream.");
  } catch (error) {
    feed.problem = error;
    if (error.code === "gap") feed.after = -1;
  }
}

function draw(shown) {
  const row = ({ cursor, tag, time, data: value }) =>
    fold(`event ${cursor}`, [el("span.clip", code(tag)), el("span.muted.aside", ago(time))], () =>
      el("div.output", data(value)),
    );
  const none = empty("bolt", "Listening", "Events appear here as they happen: jobs, returns, sign-ins and beacons.");
  return card(null, shown.length > 0 ? shown.map(row) : none);
}
