// One person: their timeline, sightings and crops, and every correction that can be made to them.
import { correct, get, refresh, takeBack } from "./device.js";
import { ROLES, cardGrid, pickPerson } from "./people.js";
import { renew } from "./picture.js";
import { agreesToErase, button, clock, counted, day, dialog, duration, fill, h, keep } from "./ui.js";
import { moment, percent, picture, title } from "./ui.js";

const EDITS = {
  rename: "Renamed",
  role: "Role changed",
  merge: "Merged",
  split: "Sightings moved",
  dismiss: "Dismissed",
  restore: "Counted again",
  confirm: "Sightings confirmed",
  differ: "Told apart from someone",
};
const [SIGHTINGS_AT_ONCE, LOOK_ALIKES] = [100, 3];

export function person(root, { id }) {
  let limit = SIGHTINGS_AT_ONCE;
  const [top, facts, rest, ticked] = [h("div"), h("p.quiet"), h("div.stack"), new Set()];
  const portrait = h("img.crop", { alt: "" });
  fill(root, top, rest);

  async function load() {
    const found = await get(`people/${Number(id)}`, { limit });
    const { name, role, dismissed, first_s } = found;
    const more = button("", "Show earlier sightings", () => {
      limit *= 2;
      refresh();
    });
    const merged = found.id !== Number(id) && `includes Person ${id}`;
    const known = [
      name && `Person ${found.id}`,
      merged,
      counted(found.sightings, "sighting"),
      first_s && `first seen ${moment(first_s)}`,
    ];
    facts.textContent = known.filter(Boolean).join(" · ");
    // The name that is being typed outlives a new sighting.
    keep(top, [{ id: found.id, name, role, dismissed }], (who) => profile(who, portrait, facts));
    keep(rest, [found], () =>
      h(
        "div.stack",
        {},
        found.stays.length > 0 && timeline(found.stays),
        sightings(found, ticked, found.sightings > limit && more),
        found.edits.length > 0 && history(found),
      ),
    );
    await renew(portrait, `people/${found.id}/portrait`);
  }
  return { load };
}

function profile(who, portrait, facts) {
  const name = title(who);
  const field = h("input", { value: who.name ?? "", placeholder: "Name", ariaLabel: "Name", maxLength: 200 });
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = field.value.trim() || null;
    if (typed !== who.name)
      correct(
        "rename",
        [who],
        { name: typed },
        typed ? `${name} is now ${typed}.` : `${name} has no name now.`,
      );
  };
  const roles = Object.entries(ROLES).map(([role, label]) => {
    const message = `${name} now counts as ${role === "staff" ? role : "a visitor"}.`;
    return Object.assign(
      button("", label, () => correct("role", [who], { role }, message)),
      { ariaPressed: role === who.role },
    );
  });
  const counting = who.dismissed
    ? button("", "Count again", () => correct("restore", [who], {}, `${name} is counted again.`))
    : !who.name &&
      button("", "Not a person", () => correct("dismiss", [who], {}, `${name} is no longer counted.`));
  const state = who.dismissed && h("span.pill.warn", {}, "Dismissed: not counted");
  return h(
    "section.card.profile",
    {},
    portrait,
    h("div", {}, h("h1", {}, name), facts, state),
    h("form.row", { onsubmit }, field, h("button.primary", {}, "Save name")),
    h(
      "div.row",
      { role: "group", ariaLabel: "Role" },
      roles,
      h("small", {}, "A name means staff, unless you choose."),
    ),
    h(
      "div.row",
      {},
      button("", "Merge with…", () => merge(who)),
      counting,
      button(".bad", "Forget", () => forget(who)),
    ),
  );
}

async function merge(who) {
  const other = await pickPerson(`Who is the same person as ${title(who)}?`, who);
  if (!other) return;
  const naming = (close) => {
    const choices = [
      [who, other],
      [other, who],
    ].map((pair) => button(".primary", pair[0].name, () => close(pair)));
    return h(
      "footer.row",
      {},
      button("", "Cancel", () => close(null)),
      choices,
    );
  };
  const pair = who.name && other.name ? await dialog("", "Which name do they keep?", naming) : [who, other];
  if (pair) await correct("merge", pair, {}, `Merged ${title(pair[1])} with ${title(pair[0])}.`);
}

async function forget(who) {
  const [name, grid] = [title(who), cardGrid()];
  // Without a model there are no look-alikes, and forgetting must still work.
  const { people } = await get(`people/${who.id}/alike`).catch(() => ({ people: [] }));
  grid.show(people.slice(0, LOOK_ALIKES));
  const warning = h("p", {}, "Their crops and sightings are erased on every device. This cannot be undone.");
  const others = h(
    "small",
    {},
    "These look most alike, and will remain. If one is the same person, merge them first.",
  );
  if (await agreesToErase(`Forget ${name}?`, "Forget", warning, people.length > 0 && [others, grid]))
    await correct("forget", [who], {}, `${name} is forgotten.`, () => location.replace("#people"));
}

async function enlarge(who, key, place) {
  const src = `api/crops/${key}/${place}`;
  const removes = await dialog("", title(who), (close) => [
    picture(src),
    h(
      "footer.row",
      {},
      button("", "Close", () => close(false)),
      button(".bad", "Remove this crop…", () => close(true)),
    ),
  ]);
  const warning = h("p", {}, "It is erased, and no longer used to recognise anyone.");
  if (removes && (await agreesToErase("Remove this crop?", "Remove", warning)))
    await correct("remove_crop", [who], { key, place }, `A crop of ${title(who)} is removed.`);
}

function timeline(stays) {
  const from_s = Math.min(...stays.map((stay) => stay.start_s));
  const until_s = Math.max(...stays.map((stay) => stay.end_s));
  const share = (seconds) => seconds / Math.max(until_s - from_s, 1);
  const mark = ({ start_s, end_s }) => {
    const left = `min(${percent(share(start_s - from_s))}, 100% - 4px)`;
    return h("i", { title: clock(start_s), style: { left, width: percent(share(end_s - start_s)) } });
  };
  const lanes = [...new Set(stays.map((stay) => stay.camera))]
    .sort()
    .map((camera) => [
      h("span", {}, camera),
      h("div.lane", {}, stays.filter((stay) => stay.camera === camera).map(mark)),
    ]);
  const label = until_s - from_s < 600 ? clock : moment;
  const axis = h(
    "div.axis.quiet",
    {},
    [from_s, until_s].map((end) => h("span", {}, label(end))),
  );
  return h("section.card.stack", {}, h("h2", {}, "Timeline"), h("div.lanes", {}, lanes, axis));
}

function sightings(who, ticked, more) {
  const [list, count] = [h("ul.sightings"), h("strong.grow")];
  const chosen = () => [...list.querySelectorAll(":checked")].map((box) => box.value);
  const crops = ({ key, places }) =>
    places.map((place) =>
      button("", picture(`api/crops/${key}/${place}`, "Enlarge this crop"), () => enlarge(who, key, place)),
    );

  let lastDay = null;
  for (const stay of who.stays) {
    if (lastDay !== (lastDay = day(stay.start_s))) list.append(h("h3", {}, lastDay));
    const facts = h("small", {}, `${stay.camera} · ${duration(stay.end_s - stay.start_s)}`);
    const certain = stay.certain && h("small.good", {}, "Confirmed");
    const text = h("span", {}, h("strong", {}, clock(stay.start_s)), facts, certain);
    const box = h("input", { type: "checkbox", value: stay.key, checked: ticked.has(stay.key) });
    list.append(
      h(
        "li",
        {},
        h("label", {}, box, text),
        stay.places.length ? crops(stay) : h("small", {}, "No crop is kept"),
      ),
    );
  }
  if (who.photos.length) {
    list.append(h("h3", {}, "Photos, and crops of earlier sightings"));
    list.append(...who.photos.map((photo) => h("li", {}, crops(photo))));
  }

  const send = (kind, people, verb, whom) => {
    const message = `${verb} ${counted(chosen().length, "sighting")} ${whom}.`;
    return correct(kind, people, { sightings: chosen() }, message, () => ticked.clear());
  };
  const move = (other) =>
    send(
      "split",
      other ? [who, other] : [who],
      "Moved",
      `of ${title(who)} to ${other ? title(other) : "a new person"}`,
    );
  const moveTo = async () => {
    const other = await pickPerson("Whose sightings are these?", who);
    if (other) await move(other);
  };
  const selection = h(
    "div.card.row.selection",
    { hidden: true },
    count,
    button(".primary", "Split off", () => move(null)),
    button("", "Move to…", moveTo),
    button("", "Confirm", () => send("confirm", [who], "Confirmed", `of ${title(who)}`)),
  );
  list.onchange = () => {
    ticked.clear();
    chosen().forEach((key) => ticked.add(key));
    selection.hidden = !chosen().length;
    count.textContent = `${chosen().length} chosen`;
  };
  list.onchange();
  const hint = who.stays.length > 1 && h("small", {}, "Tick any that show someone else.");
  const heading = h("div.row", {}, h("h2", {}, "Sightings"), hint);
  return [h("section.card.stack", {}, heading, list, more), selection];
}

function history(who) {
  const rows = who.edits.map(({ id, kind, time_s }, place) =>
    h(
      "div.row",
      {},
      h("span.grow", {}, EDITS[kind] ?? kind, h("small", {}, ` · ${moment(time_s)}`)),
      place === 0 && button("", "Undo", () => takeBack(id, `${EDITS[kind] ?? kind} (${title(who)}).`)),
    ),
  );
  return h("section.card.stack", {}, h("h2", {}, "Corrections"), rows);
}
