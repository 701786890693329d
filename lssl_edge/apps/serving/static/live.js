// Each camera's newest picture, with its boxes and health, and the latest arrivals.
import { device, get } from "./device.js";
import { portrait } from "./people.js";
import { framed, outlines } from "./picture.js";
import { address, counted, fill, h, keep, moment, placed, sleep, title } from "./ui.js";

const STATES = {
  starting: ["", "Starting"],
  up: [".good", "Live"],
  stalled: [".bad", "Stalled"],
  lost: [".bad", "Lost"],
  ended: ["", "Ended"],
};
const IDLE_S = 0.5;

export function live(root) {
  const [count, grid, feed] = [h("span.quiet"), h("div.cameras"), h("ol.feed")];
  const arrivals = h("section.card.stack", { hidden: true }, h("h2", {}, "Latest arrivals"), feed);
  fill(root, h("div.row", {}, h("h1", {}, "Live"), count), grid, arrivals);
  let [after, drawn] = [0, []];

  async function update() {
    const now = await get("live", { after });
    after = now.serial;
    count.textContent = `${counted(now.occupancy, "person", "people")} in view`;
    keep(
      grid,
      now.cameras.map(({ name }) => name),
      camera,
    );
    const placesOf = (one) => drawn.find(({ name }) => name === one.name)?.places ?? [];
    await Promise.all(now.cameras.map((one, at) => grid.children[at].update(one, placesOf(one))));
    return now.interval_s;
  }

  (async () => {
    while (root.isConnected) {
      const wait_s = document.hidden || device.away ? null : await update().catch(() => null);
      if (wait_s === null) after = 0;
      if (device.away) {
        count.textContent = "";
        for (const card of grid.children)
          card.update({ state: device.away, message: "No answer from the device." });
      }
      await sleep(wait_s ?? IDLE_S);
    }
  })();

  async function load() {
    drawn = (await get("cameras")).cameras;
    const latest = (await get("arrivals")).arrivals;
    keep(feed, latest, arrival);
    arrivals.hidden = !latest.length;
  }
  return { load };
}

/** A camera's card, with the method `update`. */
function camera(name) {
  const [image, shapes, boxes, cover] = [h("img", { alt: name, hidden: true }), h("div"), h("div"), h("p")];
  const [status, figures] = [h("span"), h("small.grow")];
  const draw = h(
    "a.button",
    { href: address("places", { camera: name }), ariaLabel: `Draw on ${name}` },
    "Draw",
  );
  const caption = h("div.row", {}, h("strong", {}, name), status, figures, draw);
  // A link that is replaced between the press and the release would get no click.
  boxes.onpointerdown = ({ target, pointerType }) => {
    if (pointerType === "mouse") target.closest("a")?.click();
  };

  async function update({ view, state, message, night, fps, camera_fps, delay_s }, places) {
    const [look, label] = STATES[state];
    fill(status, h(`span.pill${look}`, {}, label), " ", night && h("span.pill.warn", {}, "No colour"));
    const rate = camera_fps > 1.2 * fps ? `${fps} of ${camera_fps} fps` : `${fps} fps`;
    figures.textContent =
      fps === undefined ? "" : delay_s >= 1 ? `${rate} · ${Math.round(delay_s)} s late` : rate;
    cover.hidden = state === "up";
    cover.textContent = state === "ended" ? "Ended" : message || "Waiting for the first picture…";
    if (places) keep(shapes, [places], (all) => h("div", {}, outlines(all)));
    if (view) {
      Object.assign(image, { src: view.picture, hidden: false });
      await image.decode();
    }
    if (view || state !== "up") fill(boxes, state === "up" && view.boxes.map(box));
  }
  return h("section.camera.card", { update }, framed("", image, shapes, boxes, cover), caption);
}

function box({ box, person, name, state, colour }) {
  const look = box[1] < 0.08 ? ".box.high" : ".box"; // There is no room for a label above it.
  if (person === null)
    return h(`div${look}`, { style: placed(box) }, state !== "undecided" && h("span", {}, state));
  const style = { ...placed(box), "--own": colour };
  const link = { href: address("person", { id: person }), tabIndex: -1, style };
  return h(`a${look}`, link, h("span", {}, name ?? person));
}

function arrival({ is_return, camera, time_s, ...person }) {
  const what = [h("strong", {}, title(person)), is_return ? " is back" : " arrived"];
  const text = h("span", {}, what, h("small", {}, `${camera} · ${moment(time_s)}`));
  return h("li", {}, h("a", { href: address("person", { id: person.id }) }, portrait(person), text));
}
