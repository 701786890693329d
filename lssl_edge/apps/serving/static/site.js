// A site's figures: one day by the hour, its week, each camera's places and paths, and the map.
import { get, refresh } from "./device.js";
import { framed, outlines, renew } from "./picture.js";
import {
  address,
  button,
  counted,
  day,
  duration,
  fill,
  h,
  keep,
  minute,
  percent,
  remember,
  shortDay,
} from "./ui.js";

const GROUPS = { line: "Lines", area: "Areas", camera: "Cameras" };
const UNKNOWN =
  "Unknown means that the paths of that time were not stored, or had expired before this was drawn.";

// A day is its local date, as YYYY-MM-DD.
const dayOf = (date) => new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 10);
function midnight(isoDay, later = 0) {
  const date = new Date(`${isoDay}T00:00`);
  date.setDate(date.getDate() + later);
  return date;
}
const within = (rows, isoDay) => rows.filter((row) => dayOf(new Date(1000 * row.start_s)) === isoDay);

/** The figures that a kind of place has: each one's key, heading and format. The first has bars. */
function columnsOf(place) {
  const number = (value) => value.toLocaleString();
  const visitors = ["visitors", "Visitors", number];
  if (place.startsWith("line:"))
    return [["crossed_in", "In", number], ["crossed_out", "Out", number], visitors];
  return [
    visitors,
    ["visits", "Visits", number],
    ["returns", "Return visits", number],
    ["mean_dwell_s", "Mean stay", duration],
  ];
}

/** A figure as text. One that is unknown is never 0, and nor is one that is yet to come. */
const figure = (row, [key, , format]) =>
  row?.visits === null ? "unknown" : (row?.[key] ?? null) === null ? "–" : format(row[key]);

export function site(root, query) {
  const chosen = { day: "", place: "", staff: localStorage.staff ?? "1", ...query };
  const choose = (changes) => {
    remember(Object.assign(chosen, changes));
    refresh();
  };
  const date = h("input", {
    type: "date",
    ariaLabel: "Day",
    required: true,
    min: "1971-01-01",
    max: "2999-01-01",
  });
  date.onchange = () => date.validity.valid && choose({ day: date.value });
  const step = (days) => () =>
    date.validity.valid && choose({ day: (date.value = dayOf(midnight(date.value, days))) });
  const arrow = (ariaLabel, sign, days) =>
    Object.assign(button(".repeats.arrow", sign, step(days)), { ariaLabel });
  const menu = h("select.grow", { ariaLabel: "Place", onchange: () => choose({ place: menu.value }) });
  const noStaff = h("input", { type: "checkbox", checked: chosen.staff === "0" });
  noStaff.onchange = () => choose({ staff: (localStorage.staff = noStaff.checked ? "0" : "1") });
  const [figures, hours, week, cameras] = [h("div.figures"), h("div"), h("div"), h("div.cameras")];
  const map = h("img", { alt: "The cameras, and the walking times between them" });
  const routes = h(
    "section.card.stack",
    { hidden: true },
    h("h2", {}, "Between the cameras"),
    h("div.map", {}, map),
  );
  fill(
    root,
    h(
      "div.row",
      {},
      h("h1", {}, "Site"),
      arrow("The day before", "‹", -1),
      date,
      arrow("The day after", "›", 1),
    ),
    h("div.row.choices", {}, menu, h("label.row", {}, noStaff, "Leave out staff")),
    figures,
    h("div.halves", {}, hours, week),
    h(
      "div",
      {},
      h("h2", {}, "Cameras"),
      h("small", {}, "Draw a line to count who goes in and out, or an area to see how long they stay."),
    ),
    cameras,
    routes,
  );

  async function load({ unasked }) {
    root.ariaBusy = !unasked;
    const known = await get("cameras");
    const latest = dayOf(new Date(known.last_s ? 1000 * known.last_s : Date.now()));
    const shown = isNaN(midnight(chosen.day)) ? latest : chosen.day;
    if (!(unasked && date.matches(":focus"))) date.value = shown;
    const everywhere = known.cameras.flatMap(({ name, places }) => [{ kind: "camera", name }, ...places]);
    keep(
      menu,
      [
        "",
        ...Object.keys(GROUPS).map((kind) => [
          kind,
          everywhere.filter((one) => one.kind === kind).map(({ name }) => name),
        ]),
      ],
      options,
    );
    menu.value = chosen.place;
    if (menu.selectedIndex < 0) menu.value = chosen.place = ""; // It has been removed.

    // Weeks are counted back from the latest day, so the first that is shown is a whole one.
    const ahead = ((Math.round((midnight(latest) - midnight(shown)) / 86_400_000) % 7) + 7) % 7;
    const days = [-6, -5, -4, -3, -2, -1, 0].map((back) => dayOf(midnight(shown, ahead + back)));
    const { place, staff } = chosen;
    const period = (first, last) => ({
      ...{ since_s: midnight(first) / 1000, until_s: midnight(last, 1) / 1000, place, staff },
      ...{
        zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
        offset_s: -60 * midnight(shown).getTimezoneOffset(),
      },
    });
    const csv = (first, last) => {
      const about = [place.replace(":", "-"), staff === "0" && "no-staff", first, last !== first && last];
      const download = `${["visits", ...about.filter(Boolean)].join("_")}.csv`;
      return h(
        "a.button",
        {
          href: `api/visits.csv?${new URLSearchParams(period(first, last))}`,
          download,
          title: "Download these hours",
        },
        "↓ CSV",
      );
    };
    const [rows, columns] = [await get("visits", period(days[0], days[6])), columnsOf(place)];
    const [total] = within(rows.days, shown);
    fill(
      figures,
      columns.map((column) =>
        h("div.card", {}, h("small", {}, column[1]), h("strong", {}, figure(total, column))),
      ),
    );
    keep(hours, [[within(rows.hours, shown), period(shown, shown)]], ([own]) =>
      card(day(midnight(shown) / 1000), csv(shown, shown), hourTable(own, columns), notes(total, place)),
    );
    keep(week, [[rows, period(shown, shown)]], () =>
      card(
        "The week",
        csv(days[0], days[6]),
        weekTable(rows, days, shown, columns[0], (day) => choose({ day })),
      ),
    );
    keep(
      cameras,
      known.cameras.map(({ name }) => name),
      camera,
    );
    for (const each of cameras.children) if (root.isConnected) await each.update(period(shown, shown));
    root.ariaBusy = false;
    routes.hidden = known.cameras.length < 2;
    if (!routes.hidden) await renew(map, "map.svg");
  }
  return { load, keys: { arrowleft: step(-1), arrowright: step(1) } };
}

function options(group) {
  if (!group) return new Option("The whole site", "");
  const [kind, names] = group;
  return h(
    "optgroup",
    { label: GROUPS[kind], hidden: !names.length },
    names.map((name) => new Option(`${name} (${kind})`, `${kind}:${name}`)),
  );
}

const card = (heading, link, ...content) =>
  h("section.card.stack", {}, h("div.row", {}, h("h2", {}, heading), link), content);

function notes(total, place) {
  const where = place.startsWith("line:")
    ? "They are in In and Out, but not in Visitors."
    : "They are not in these figures.";
  const unmatched = `Visits that could be given to nobody, as at night: ${total?.unmatched}. ${where}`;
  return [
    total?.visits === null && h("small", {}, UNKNOWN),
    total?.unmatched > 0 && h("small", {}, unmatched),
  ];
}

function hourTable(rows, columns) {
  const isBusy = (row) => columns.some(([key]) => row[key]) || row.visits === null;
  const busy = rows.slice(rows.findIndex(isBusy), rows.findLastIndex(isBusy) + 1);
  if (!busy.length) return h("p.quiet", {}, "Nobody was counted on this day.");
  const [[key], shown] = [columns[0], columns.filter(([key]) => key !== "returns" && key !== "visits")];
  const most = Math.max(1, ...busy.map((row) => row[key]));
  const line = (row) => {
    const bar = h("td.bar", {}, h("i", { style: { width: percent(row[key] / most) } }));
    const cells =
      row.visits === null
        ? h("td", { colSpan: shown.length }, "unknown")
        : shown.map((column) => h("td", {}, figure(row, column)));
    return h("tr", {}, h("th", {}, minute(row.start_s)), bar, cells);
  };
  const head = h(
    "tr",
    {},
    h("th", {}, "Hour"),
    h("td"),
    shown.map(([, heading]) => h("th", {}, heading)),
  );
  return h("table.hours", {}, head, busy.map(line));
}

/** A row for each day and a cell for each hour, the darker the busier. */
function weekTable(rows, days, shown, column, choose) {
  const [key, heading] = column;
  const most = Math.max(1, ...rows.hours.map((row) => row[key]));
  const cell = (row) => {
    const style = {
      "grid-area": `1 / ${new Date(1000 * row.start_s).getHours() + 1}`,
      "--share": percent(row[key] && 0.15 + (0.85 * row[key]) / most),
    };
    return h(row.visits === null ? "i.unknown" : "i", {
      style,
      title: `${minute(row.start_s)}: ${figure(row, column)}`,
    });
  };
  const line = (isoDay) => {
    const cells = h("span.cells", {}, within(rows.hours, isoDay).map(cell));
    const parts = [
      h("span", {}, shortDay(midnight(isoDay) / 1000)),
      cells,
      h("b", {}, figure(within(rows.days, isoDay)[0], column)),
    ];
    return Object.assign(
      button("", parts, () => choose(isoDay)),
      { ariaPressed: isoDay === shown },
    );
  };
  const ticks = h(
    "span.ticks",
    {},
    [0, 6, 12, 18].map((hour) => h("span", {}, `${hour}:00`)),
  );
  return h("div.week", {}, h("small", {}, h("span"), ticks, h("b", {}, heading)), days.map(line));
}

/** A camera's card, with the method `update`. */
function camera(name) {
  const [image, heat, shapes, note] = [h("img", { alt: name }), h("div.heat"), h("div"), h("small")];
  const draw = h(
    "a.button",
    { href: address("places", { camera: name }), ariaLabel: `Draw on ${name}` },
    "Draw",
  );
  const label = ({ kind, name, total }) => {
    if (total.visits === null) return `${name}: unknown`;
    if (kind === "line") return `${name}: ${total.crossed_in} in, ${total.crossed_out} out`;
    return `${name}: ${counted(total.visitors, "visitor")}${total.visits ? `, ${duration(total.mean_dwell_s)}` : ""}`;
  };
  async function update(period) {
    const [found] = await Promise.all([
      get("camera", { camera: name, ...period }),
      renew(image, "picture", { camera: name }),
    ]);
    keep(heat, found.heat ? [found.heat] : [], (src) => h("img", { src, alt: "Where people's feet were" }));
    fill(shapes, outlines(found.places, label));
    note.textContent = found.heat ? "Where people were: yellow is longest" : "No paths on this day";
  }
  return h(
    "section.camera.card",
    { update },
    framed("", image, heat, shapes),
    h("div.row", {}, h("div.grow", {}, h("h2", {}, name), note), draw),
  );
}
