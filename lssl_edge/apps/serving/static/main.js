// Shows the view that the address names, and handles the keys that work everywhere.
import { Lost, device, follow, isSaving, present, tell } from "./device.js";
import { live } from "./live.js";
import { people } from "./people.js";
import { person } from "./person.js";
import { photo } from "./photo.js";
import { places } from "./places.js";
import { review } from "./review.js";
import { site } from "./site.js";
import { fill, h } from "./ui.js";

// A view is (root, query) => { load, keys }. It ends when its root leaves the page.
const VIEWS = { live, people, person, review, site, places, photo };
const PARENTS = { person: "people", places: "site" };
const main = document.querySelector("main");
const tabs = () => [...document.querySelectorAll("nav a:not([hidden])")];
const scrolled = new Map(); // by address, so that Back returns to the same place
let [keys, hasCameras] = [{}, null];

onunhandledrejection = (event) => {
  event.preventDefault();
  if (!(event.reason instanceof Lost)) tell({ text: event.reason.message, failed: true });
};

async function show() {
  const [asked, query] = location.hash.slice(1).split("?");
  const isView = Object.hasOwn(VIEWS, asked) && (asked !== "live" || device.live);
  const name = isView ? asked : tabs()[0].hash.slice(1);
  if (!isView) history.replaceState(null, "", `#${name}`);
  for (const tab of tabs()) {
    const current = tab.hash === `#${PARENTS[name] ?? name}`;
    tab.ariaCurrent = current ? "page" : null;
    if (current) document.title = `${tab.textContent} · lssl-edge`;
  }
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  const root = h("div.stack");
  fill(document.getElementById("view"), root);
  main.focus();
  const view = VIEWS[name](root, Object.fromEntries(new URLSearchParams(query)));
  keys = view.keys ?? {};
  main.scrollTop = 0;
  await present(root, view.load);
  if (root.isConnected && scrolled.has(location.hash)) main.scrollTop = scrolled.get(location.hash);
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, input:not([type=checkbox], [type=file])");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  const control = key === "u" ? document.querySelector("#message .undo") : tabs()[key - 1];
  const action = keys[key] ?? (control && (() => control.click()));
  if (!action) return;
  event.preventDefault();
  if (!isSaving() || tabs()[key - 1]) action();
});

follow(() => {
  document.getElementById("gallery").textContent = device.gallery ?? "Nothing is stored";
  if (hasCameras === (hasCameras = device.live)) return;
  document.querySelector("nav a").hidden = !device.live;
  tabs().forEach((tab, place) => (tab.title = `Key ${place + 1}`));
  onhashchange = ({ oldURL }) => {
    scrolled.set(new URL(oldURL).hash, main.scrollTop);
    show();
  };
  show();
});
