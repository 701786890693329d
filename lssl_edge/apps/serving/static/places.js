// Draw one camera's lines, areas and zones. Each is saved, moved and removed by itself.
import { device, get, post, save } from "./device.js";
import { framed, outlines, renew } from "./picture.js";
import { ARROWS, agreesToErase, button, clamp, fill, h, keep, percent, pointIn } from "./ui.js";

const SHAPE = "Drag a rectangle, or tap each corner.";
const KINDS = {
  line: [
    "Line",
    "Counts who goes in and out, on past days too. Drag it over the floor. The arrow points in.",
  ],
  area: ["Area", `Counts who stands in it and for how long, on past days too. ${SHAPE}`],
  zone: ["Watch only", `From now on, only people whose feet are in such a zone are seen. ${SHAPE}`],
  exclude: ["Ignore", `From now on, nobody is seen here, as in a mirror or on the street. ${SHAPE}`],
};
const [LEAST_DRAG, KEY_STEP] = [0.03, 0.01];
const drafts = new Map(); // by camera, so that a look at another view loses nothing

const isCounted = ({ kind }) => kind === "line" || kind === "area";
const called = (place) =>
  isCounted(place) ? `${KINDS[place.kind][0]}: ${place.name}` : `${KINDS[place.kind][0]} here`;
const rectangle = ([x1, y1], [x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];
const blank = (kind) => ({ kind, name: "", corners: [], moved: false });

export function places(root, { camera = "" }) {
  let [draft, stored] = [drafts.get(camera) ?? blank("line"), []];
  const [image, shapes, handles, list] = [h("img", { alt: camera }), h("div"), h("div"), h("ul.places")];
  const frame = framed(".large", image, shapes, handles);
  const field = h("input.grow", {
    placeholder: "Name, such as door",
    ariaLabel: "Name",
    maxLength: 200,
    required: true,
  });
  const [help, unkept] = [
    h("p.quiet"),
    h("p.warn", {}, "These last only until the run ends. Start watch with --gallery to keep them."),
  ];
  const change = (changes) => {
    drafts.set(camera, (draft = { ...draft, ...changes }));
    draw();
  };
  const spanned = (start, end) => (draft.kind === "line" ? [start, end] : rectangle(start, end));
  const choices = Object.entries(KINDS).map(([kind, [label]]) => {
    const keepsShape = () => !draft.moved && (kind === "line") === (draft.kind === "line");
    return Object.assign(
      button("", label, () => change(keepsShape() ? { kind } : blank(kind))),
      { value: kind },
    );
  });
  const flip = button(".repeats", "Swap in and out", () => change({ corners: draft.corners.toReversed() }));
  const start = button("", "Start with a shape", () => change({ corners: spanned([0.3, 0.5], [0.7, 0.85]) }));
  const clear = button("", "Cancel", () => change(blank(draft.kind)));
  const submit = h("button.primary", {}, "Save");
  field.oninput = () => change({ name: field.value });

  function onsubmit(event) {
    event.preventDefault();
    const place = { ...draft, camera, name: isCounted(draft) || draft.moved ? draft.name : null };
    save(async () => {
      await post("places/draw", place);
      change(blank(place.kind));
      return { text: `Saved “${called(place)}”.${isCounted(place) ? " Its figures are under Site." : ""}` };
    });
  }

  async function remove(place) {
    const warning = h("p", {}, "Totals that it has kept of expired days are erased with it.");
    if (isCounted(place) && !(await agreesToErase(`Remove ${place.name}?`, "Remove", warning))) return;
    await save(() => post("places/remove", place).then(() => ({ text: `Removed “${called(place)}”.` })));
  }

  function row(place) {
    const option = h("small", {}, `Fixed by --${place.kind} or site.toml`);
    const move = button("", "Move", () => {
      change({ ...structuredClone(place), moved: true });
      frame.scrollIntoView({ block: "nearest" });
    });
    const controls = place.fixed ? option : [move, button(".bad", "Remove", () => remove(place))];
    return h("li.row", {}, h(`i.${place.kind}`), h("span.grow", {}, called(place)), controls);
  }

  function outline() {
    const isDraft = ({ kind, name }) => draft.moved && kind === draft.kind && name === draft.name;
    fill(shapes, outlines([...stored.filter((place) => !isDraft(place)), draft]));
  }

  function handle(corner, place) {
    const element = h("button.corner", { ariaLabel: `Corner ${place + 1}: the arrow keys move it` });
    const move = (point) => {
      Object.assign(corner, point.map(clamp));
      Object.assign(element.style, { left: percent(corner[0]), top: percent(corner[1]) });
      outline();
    };
    move(corner);
    element.onpointerdown = (down) => {
      down.stopPropagation();
      element.setPointerCapture(down.pointerId);
      element.onpointermove = (event) => move(pointIn(frame, event));
      element.onlostpointercapture = () => (element.onpointermove = null);
    };
    element.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      move(corner.map((share, axis) => share + KEY_STEP * ARROWS[event.key][axis]));
    };
    return element;
  }

  function draw() {
    const { kind, corners, name, moved } = draft;
    outline();
    fill(handles, corners.map(handle));
    for (const choice of choices) choice.ariaPressed = choice.value === kind;
    help.textContent = KINDS[kind][1];
    Object.assign(field, { value: name, hidden: !isCounted(draft), disabled: moved || !isCounted(draft) });
    flip.hidden = kind !== "line" || corners.length < 2;
    [start.hidden, clear.hidden] = [corners.length > 0, !corners.length];
    submit.disabled = corners.length < (kind === "line" ? 2 : 3);
  }

  frame.onpointerdown = (down) => {
    const [first, before] = [pointIn(frame, down), draft.corners];
    const follow = (event) => {
      const last = pointIn(frame, event);
      // A finger that slips must not replace the corners that it has tapped so far.
      const isDrag =
        (draft.kind === "line" || !before.length) &&
        Math.hypot(last[0] - first[0], last[1] - first[1]) > LEAST_DRAG;
      change({
        corners: isDrag
          ? spanned(first, last)
          : [...before.slice(0, draft.kind === "line" ? 1 : undefined), last],
      });
    };
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = follow;
    frame.onlostpointercapture = () => (frame.onpointermove = null);
    follow(down);
  };

  const heading = h(
    "div.row",
    {},
    h("h1", {}, `Draw on ${camera}`),
    button("", "Back", () => history.back()),
  );
  const form = h("form.row", { onsubmit }, field, submit, flip, start, clear);
  // All that comes and goes is under the picture, which therefore never moves under a finger.
  fill(
    root,
    heading,
    h("section.card.stack.editor", {}, h("div.row.kinds", {}, choices), frame, help, form, unkept, list),
  );
  draw();

  async function load() {
    const found = (await get("cameras")).cameras.find(({ name }) => name === camera);
    if (!found) throw new Error(`${camera} has sent no picture yet, so there is nothing to draw on.`);
    [stored, unkept.hidden] = [found.places, device.gallery !== null];
    outline();
    keep(list, stored, row);
    await renew(image, "picture", { camera, newest: 1 });
  }
  return { load };
}
