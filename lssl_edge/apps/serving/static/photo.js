// Find who a photo shows, or enrol them. Only the pixels inside the box are sent.
import { Lost, get, post, refresh, save } from "./device.js";
import { ROLES, cardGrid, personCard } from "./people.js";
import {
  ARROWS,
  address,
  button,
  clamp,
  dialog,
  empty,
  fill,
  h,
  menu,
  picture,
  placed,
  pointIn,
} from "./ui.js";

const LARGEST_CROP = [192, 384];
const LONGEST_SHOWN = 1600;
const LEAST_BOX = 0.01;
const CROP_ASPECT = 1.8; // height over width; a picture that is less tall is more than one person
const WHOLE = [0, 0, 1, 1];

// The photo, the part of it that is shown and the box, both in shares. They outlive the view.
let [bitmap, part, box] = [null, WHOLE, null];

export function photo(root) {
  const [stage, verdict, grid, note] = [h("div"), h("h2", { role: "status" }), cardGrid(), h("small")];
  const input = h("input", { type: "file", accept: "image/*" });
  const name = h("input.grow", { placeholder: "Name", ariaLabel: "Name", maxLength: 200, required: true });
  const role = menu("Role", ROLES);
  const form = h("form.row", { onsubmit }, name, role, h("button.primary", {}, "Enrol"));
  const enrolling = h("section.card.stack", {}, h("h2", {}, "Enrol the person in the box"), form);
  const heading = h(
    "div.row",
    {},
    h("h1", {}, "Photo"),
    h("label.button.primary", {}, "Choose a photo", input),
  );
  const results = h("div.stack", {}, enrolling, verdict, grid, note);
  fill(root, heading, h("div.halves", {}, stage, results));
  const zoomIn = button("", "Zoom to the box", () => show(around(box)));

  async function load() {
    enrolling.hidden = zoomIn.disabled = !box;
    if (!box) return void [fill(verdict, "Now draw a box around one person"), grid.show([]), fill(note)];
    const { data, width, height } = cut();
    // Enrolling needs no model, so the view stays when the search is refused.
    const found = await post("search", data, { width, height }).catch((error) => {
      if (error instanceof Lost) throw error;
      return { people: [], note: error.message };
    });
    fill(
      verdict,
      found.people[0]?.accepted
        ? "Best matches"
        : found.people.length
          ? "No sure match. These are the closest"
          : "Nobody was found",
    );
    grid.show(found.people, (person) =>
      personCard(person, {
        note: [person.accepted ? h("b.good", {}, "Match") : "Evidence", ` ${person.evidence.toFixed(1)}`],
      }),
    );
    fill(note, found.note);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const [{ data, width, height }, typed] = [cut(), name.value.trim().normalize()];
    const known = await get("people", { text: typed, show: "named", limit: 1000 });
    const namesake = known.people.find((one) => one.name.toLowerCase() === typed.toLowerCase());
    const isSame = () =>
      dialog("", `${namesake.name} is enrolled already`, (close) => [
        picture(`api/people/${namesake.id}/portrait`),
        h(
          "footer.row",
          {},
          button("", "It is someone else", () => close(false)),
          button(".primary", "Add the photo to them", () => close(true)),
        ),
      ]);
    if (namesake && !(await isSame())) return name.select();
    await save(async () => {
      const who = namesake ? { name: namesake.name } : { name: typed, role: role.value };
      const { person } = await post("enroll", data, { width, height, ...who });
      location.hash = address("person", { id: person });
      return { text: `${who.name} is enrolled with this photo.` };
    });
  }

  function show(shown) {
    [part, results.hidden] = [shown, !bitmap];
    if (!bitmap) {
      const text =
        "Choose a photo, or drop or paste one here, to find or enrol someone. Clothing is compared, not faces. Only enrolling stores anything.";
      return fill(stage, empty("Who is in a photo?", text));
    }
    const zoomOut = Object.assign(
      button("", "Whole photo", () => show(WHOLE)),
      { disabled: part === WHOLE },
    );
    const help = h(
      "small",
      {},
      "Drag a box around one person, from head to foot. The arrow keys move it, and with Shift resize it.",
    );
    fill(stage, h("div.card.stack", {}, boxed(), h("div.row", {}, zoomIn, zoomOut), help));
  }

  async function open(file) {
    if (!file) return;
    bitmap = await createImageBitmap(file).catch(() => {
      throw new Error(`${file.name} is not a photo that this browser can open. Give a JPEG or PNG.`);
    });
    box = bitmap.height >= CROP_ASPECT * bitmap.width ? WHOLE : null;
    show(WHOLE);
    refresh();
  }

  input.onchange = () => {
    open(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  };
  document.ondragover = (event) => void (root.isConnected && event.preventDefault());
  document.ondrop = document.onpaste = (event) => {
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    if (!root.isConnected || !file) return;
    event.preventDefault();
    open(file);
  };
  show(part);
  return { load };
}

/** A part of the photo's own shape that holds a box with room to spare. */
function around([x1, y1, x2, y2]) {
  const side = Math.min(1.5 * Math.max(x2 - x1, y2 - y1), 1);
  const [left, top] = [x1 + x2, y1 + y2].map((twice) => Math.min(clamp((twice - side) / 2), 1 - side));
  return [left, top, left + side, top + side];
}

/** A canvas with a part of the photo. `fit` turns that part's size into the canvas's. */
function painted([x1, y1, x2, y2], fit) {
  const size = [(x2 - x1) * bitmap.width, (y2 - y1) * bitmap.height];
  const [width, height] = size.map(fit).map(Math.ceil);
  const context = h("canvas", { width, height }).getContext("2d");
  context.fillStyle = "grey"; // what lssl-edge puts behind transparent pixels
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, x1 * bitmap.width, y1 * bitmap.height, ...size, 0, 0, width, height);
  return context;
}

/** The box's pixels, no more of them than a descriptor can use. */
function cut() {
  const context = painted(box, (side, axis) => Math.min(side, LARGEST_CROP[axis]));
  return context.getImageData(0, 0, context.canvas.width, context.canvas.height);
}

/** The shown part of the photo, on which the box is drawn. */
function boxed() {
  const { canvas } = painted(part, (side, _, size) => side * Math.min(1, LONGEST_SHOWN / Math.max(...size)));
  const [outline, span] = [h("div.cut"), part[2] - part[0]];
  const style = { "--aspect": bitmap.width / bitmap.height };
  const frame = h("div.picture.large", { style, tabIndex: 0, ariaLabel: "The photo" }, canvas, outline);
  const inPhoto = (event) => pointIn(frame, event).map((share, axis) => part[axis] + share * span);
  const set = ([x1, y1, x2, y2]) => {
    if (Math.min(Math.abs(x2 - x1), Math.abs(y2 - y1)) < LEAST_BOX * span) return;
    box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
    fill(outline, h("div.box", { style: placed(box.map((share, side) => (share - part[side % 2]) / span)) }));
  };
  if (box) set(box);
  frame.onpointerdown = (down) => {
    const start = inPhoto(down);
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => set([...start, ...inPhoto(move)]);
    frame.onlostpointercapture = () => {
      frame.onpointermove = null;
      refresh();
    };
  };
  frame.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const moves = (side) => (side > 1 || !event.shiftKey ? 0.02 * span * ARROWS[event.key][side % 2] : 0);
    set((box ?? part).map((share, side) => clamp(share + moves(side))));
  };
  frame.onkeyup = ({ key }) => void (ARROWS[key] && refresh());
  return frame;
}
