// All traffic with the device. A lost server, a stale view, a failed save and a double press are
// each handled here, once, for all views.
import { button, fill, h, sleep } from "./ui.js";

const PULSE_S = 1;
const SILENCE_S = 4; // A device that takes longer over its state is lost.
const SECOND_PRESS_S = 0.4; // A press so soon after a save was not meant for what is shown now.
const [MESSAGE_S, UNDO_S] = [6, 20];
// Between two loads that nobody asked for, a view rests nine times as long as the last one took.
const [REST, LEAST_REST_S, MOST_REST_S] = [9, 1.5, 60];
const LOST = "The device does not answer, so this may be out of date. Is lssl-edge still running?";

/** The device's latest state. `away` is "lost" or "ended" while it does not answer. */
export const device = {};

export class Lost extends Error {}

let waiting = new AbortController();

async function request(path, query, options) {
  let answer;
  try {
    const address = `api/${path}?${new URLSearchParams(query)}`;
    const response = await fetch(address, { signal: waiting.signal, ...options });
    if (response.status === 401) location.reload(); // to be asked for the token
    const crash = { error: "lssl-edge failed at this. Its terminal or log says why." };
    answer = response.status === 500 ? crash : await response.json(); // A proxy's 502 is no JSON.
  } catch {
    throw new Lost("The device did not answer.");
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export const get = (path, query = {}) => request(path, query);

export function post(path, body, query = {}) {
  const raw = ArrayBuffer.isView(body);
  const headers = { "Content-Type": raw ? "application/octet-stream" : "application/json" };
  return request(path, query, { method: "POST", headers, body: raw ? body : JSON.stringify(body) });
}

/** Ask for the state. This alone has a time limit, since other answers may rightly take long. */
async function pulse() {
  try {
    const state = await request(
      "state",
      {},
      { signal: AbortSignal.timeout(1000 * SILENCE_S), priority: "high" },
    );
    Object.assign(device, state, { away: state.ended ? "ended" : null });
  } catch {
    device.away ??= "lost";
    waiting.abort();
    waiting = new AbortController();
  }
  if (device.away) made.length = 0; // It may come back with another gallery.
  const warning = { lost: LOST, ended: "The run has ended." }[device.away] ?? device.outage ?? "";
  const banner = document.getElementById("warning");
  if (banner.textContent !== warning) banner.textContent = warning;
  document.body.dataset.away = device.away ?? "";
}

/** Follow the device for ever. While the tab is hidden nothing is asked, and so nothing costs. */
export async function follow(onState) {
  for (; ; await sleep(PULSE_S)) {
    if (document.hidden && "live" in device) continue;
    await pulse();
    if (!device.away) onState();
    if (!view) continue;
    if (device.away || device.outage) view.stamp = null;
    else if (view.stamp !== stamp() && performance.now() > view.rested) refresh({ unasked: true });
  }
}

const stamp = () => `${device.revision} ${device.gallery} ${new Date().toDateString()}`;
let view = null;

/** Make this the view that is kept up to date: `load` reads its data and draws it in `root`. */
export function present(root, load) {
  view = { root, load, queue: Promise.resolve(), turn: 0 };
  document.getElementById("problem").hidden = true;
  return refresh();
}

/** Load the view again. Loads never overlap, so an old answer cannot replace a newer one. */
export function refresh({ unasked = false } = {}) {
  const [own, turn] = [view, ++view.turn];
  own.rested = Infinity;
  return (own.queue = own.queue.then(async () => {
    if (own !== view || turn !== own.turn) return;
    const began = performance.now();
    own.stamp = stamp();
    const error = await own.load({ unasked }).then(
      () => null,
      (error) => error,
    );
    const rest_s = error ? 0 : Math.min((REST * (performance.now() - began)) / 1000, MOST_REST_S);
    own.rested = performance.now() + 1000 * Math.max(rest_s, LEAST_REST_S);
    if (error instanceof Lost) own.stamp = null;
    else if (own === view) {
      const problem = document.getElementById("problem");
      [own.root.hidden, problem.hidden] = [Boolean(error), !error];
      problem.lastElementChild.textContent = error?.message ?? "";
    }
  }));
}

let messageTimer;

/** Say something in the bar under the view. A failure stays until it is closed. */
export function tell({ text, failed = false, undo = null }) {
  const bar = document.getElementById("message");
  const last = undo && made.at(-1);
  const undoing = last && button(".undo", undo, () => takeBack(last.edit, last.message), "U");
  const closing = Object.assign(
    button("", "×", () => fill(bar)),
    { ariaLabel: "Close the message" },
  );
  bar.classList.toggle("failed", failed);
  fill(bar, h("span.grow", {}, text), undoing && Object.assign(undoing, { title: last.message }), closing);
  clearTimeout(messageTimer);
  if (!failed) messageTimer = setTimeout(() => fill(bar), 1000 * (undoing ? UNDO_S : MESSAGE_S));
}

export const isSaving = () => document.body.ariaBusy === "true";

/** Send one change, say how it went and show the result. `send` resolves to what to `tell`. */
export async function save(send) {
  if (isSaving()) return;
  document.body.ariaBusy = "true";
  await send().then(tell, (error) => {
    tell({
      text: error.message + (error instanceof Lost ? " That may not have been saved." : ""),
      failed: true,
    });
  });
  await refresh();
  await sleep(SECOND_PRESS_S);
  document.body.ariaBusy = "false";
}

const made = []; // this tab's corrections that can be undone, oldest first

/** Correct `people`, unless they are no longer who the page shows. */
export const correct = (kind, people, details, message, afterwards) =>
  save(async () => {
    const shown = people.map(({ id, name }) => ({ id, name }));
    const { edit } = await post(`edits/${kind}`, {
      shown,
      person: shown[0].id,
      other: shown[1]?.id,
      ...details,
    });
    if (edit) made.push({ edit, message });
    afterwards?.();
    return { text: message, undo: edit && "Undo" };
  });

export const takeBack = (edit, message) =>
  save(async () => {
    const place = made.findIndex((each) => each.edit === edit);
    if (place >= 0) made.splice(place, 1);
    await post("edits/undo", { edit });
    return { text: `Undone: ${message}`, undo: "Undo more" };
  });

document.addEventListener(
  "click",
  (click) => {
    const control = click.target.closest("button:not(.repeats)");
    if (!control || !(click.detail > 1 || isSaving())) return;
    click.preventDefault();
    click.stopPropagation();
  },
  { capture: true },
);
