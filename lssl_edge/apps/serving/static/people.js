// The list of people, a page at a time, and the dialog that picks one of them.
import { get, refresh } from "./device.js";
import {
  ARROWS,
  address,
  button,
  counted,
  dialog,
  empty,
  fill,
  h,
  keep,
  menu,
  moment,
  picture,
  remember,
  title,
} from "./ui.js";

export const ROLES = { staff: "Staff", visitor: "Visitor" };
const SHOWN = { all: "Everyone", named: "With a name", staff: "Staff", dismissed: "Dismissed" };
const ORDERS = { latest: "Seen last", sightings: "Seen most", name: "By name" };
const AT_ONCE = 60;

export const portrait = ({ id }) => picture(`api/people/${id}/portrait`);

/** A link to a person or, with `choose`, a button. */
export function personCard(person, { note, choose } = {}) {
  const [tag, action] = choose
    ? ["button", { onclick: () => choose(person) }]
    : ["a", { href: address("person", { id: person.id }) }];
  return h(
    `${tag}.person.card`,
    { ...action, title: title(person) },
    portrait(person),
    person.role === "staff" && h("span.pill", {}, "Staff"),
    h("strong", {}, title(person)),
    h("small", {}, note ?? counted(person.sightings, "sighting")),
    h("small", {}, person.last_s === null ? "Not seen yet" : moment(person.last_s)),
  );
}

/** A grid of cards, in which the arrow keys move. Its method `show` takes the people. */
export function cardGrid() {
  const grid = h("div.people", { show: (people, card = personCard) => keep(grid, people, card) });
  grid.onkeydown = (event) => {
    if (!ARROWS[event.key] || event.altKey) return;
    const [[across, down], all] = [ARROWS[event.key], [...grid.children]];
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    all[all.indexOf(event.target) + across + down * columns]?.focus();
    event.preventDefault();
  };
  return grid;
}

export function people(root, query) {
  const filter = { text: "", show: "all", order: "latest", limit: AT_ONCE, ...query };
  const choose = (changes) => {
    remember(Object.assign(filter, changes));
    refresh();
  };
  const [grid, total, nobody] = [cardGrid(), h("span.quiet", { role: "status" }), h("div")];
  const more = h(
    "button",
    { hidden: true, onclick: () => choose({ limit: Number(filter.limit) + AT_ONCE }) },
    "Show more",
  );
  const bound = (key, control) =>
    Object.assign(control, {
      value: filter[key],
      oninput: () => choose({ [key]: control.value, limit: AT_ONCE }),
    });
  const field = bound("text", searchField());
  const menus = [bound("show", menu("Show", SHOWN)), bound("order", menu("Order", ORDERS))];
  const heading = h(
    "div.row",
    {},
    h("h1", {}, "People"),
    total,
    h("a.button", { href: "#photo" }, "Enrol someone"),
  );
  fill(root, heading, h("div.row.filters", {}, field, menus), grid, nobody, more);

  async function load() {
    const page = await get("people", filter);
    grid.show(page.people);
    total.textContent = counted(page.total, "person", "people");
    more.hidden = page.people.length >= page.total;
    const why =
      filter.text || filter.show !== "all"
        ? "Nobody fits this filter."
        : "People appear here as the cameras see them.";
    fill(nobody, !page.total && empty("Nobody here", why));
  }
  return { load, keys: { "/": () => field.focus() } };
}

const searchField = () =>
  h("input", { type: "search", placeholder: "Name or number", ariaLabel: "Name or number" });

/** Someone other than `person`, or null. Those who look most like them are offered first. */
export const pickPerson = (heading, person) =>
  dialog(".wide", heading, (choose) => {
    const [field, grid, caption] = [searchField(), cardGrid(), h("h3", {}, "Looking…")];
    let newest;
    field.oninput = async () => {
      const text = field.value.trim();
      const asked = (newest = text ? get("people", { text }) : get(`people/${person.id}/alike`));
      const { people = [], message } = await asked.catch((error) => error);
      if (asked !== newest) return;
      const others = people.filter(({ id }) => id !== person.id);
      caption.textContent = message ?? (!others.length ? "Nobody" : text ? "Found" : "Most alike first");
      grid.show(others, (other) => personCard(other, { choose }));
    };
    field.oninput();
    return [
      h(
        "div.row.filters",
        {},
        field,
        button("", "Cancel", () => choose(null)),
      ),
      caption,
      grid,
    ];
  });
