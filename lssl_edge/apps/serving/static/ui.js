// Elements, dialogs, addresses and formats that every view uses.

/** An element. Children that are strings become text, so a name can never become markup. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const { style = {}, ...others } = properties;
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  return fill(Object.assign(element, others), children);
}

/** Replace an element's children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Give an element one child for each item. Only changed items are built anew, so nothing flickers. */
export function keep(element, items, build) {
  const [old, focused] = [element.built, document.activeElement];
  const entries = items.map((item) => [JSON.stringify(item), item]);
  element.built = new Map(entries.map(([key, item]) => [key, old?.get(key) ?? build(item)]));
  const children = new Set(element.built.values());
  for (const child of [...element.children]) if (!children.has(child)) child.remove();
  [...children].forEach(
    (child, at) =>
      element.children[at] === child || element.insertBefore(child, element.children[at] ?? null),
  );
  if (focused !== document.activeElement)
    (focused.isConnected ? focused : element.closest("main"))?.focus({ preventScroll: true });
}

export const button = (look, label, onclick, key) =>
  h(`button${look}`, { type: "button", onclick }, label, key && h("kbd", { ariaHidden: true }, key));

export const empty = (heading, text, ...more) =>
  h("div.card.empty", {}, h("h2", {}, heading), h("p", {}, text), more);

export const picture = (src, alt = "") => h("img.crop", { loading: "lazy", alt, src });

export const menu = (ariaLabel, choices) =>
  h(
    "select",
    { ariaLabel },
    Object.entries(choices).map(([value, text]) => new Option(text, value)),
  );

export const address = (view, query) => `#${view}?${new URLSearchParams(query)}`;

/** Put a view's choices in its address, so that Back and a reload keep them. */
export const remember = (query) =>
  history.replaceState(null, "", address(location.hash.slice(1).split("?")[0], query));

export const sleep = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

/** A modal dialog. `build` gets the function that closes it with a result; Escape gives null. */
export function dialog(look, heading, build) {
  return new Promise((resolve) => {
    const element = h(`dialog.card${look}`, { ariaLabel: heading });
    const close = (result) => {
      resolve(result);
      element.close();
    };
    element.onclose = () => {
      resolve(null);
      element.remove();
    };
    document.body.append(fill(element, h("div.stack", {}, h("h2", {}, heading), build(close))));
    element.showModal();
  });
}

/** Whether the user agrees to erase something. Cancel has the focus. */
export const agreesToErase = (heading, verb, ...content) =>
  dialog("", heading, (close) => [
    content,
    h(
      "footer.row",
      {},
      Object.assign(
        button("", "Cancel", () => close(false)),
        { autofocus: true },
      ),
      button(".primary.bad", verb, () => close(true)),
    ),
  ]);

export const title = ({ id, name }) => name ?? `Person ${id}`;
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const percent = (share) => `${100 * share}%`;
export const clamp = (share) => Math.min(Math.max(share, 0), 1);

const format = (options) => {
  const formatter = new Intl.DateTimeFormat(undefined, options);
  return (time_s) => formatter.format(1000 * time_s);
};
export const clock = format({ timeStyle: "medium" });
export const day = format({ dateStyle: "full" });
export const shortDay = format({ weekday: "short", day: "numeric" });
export const minute = format({ timeStyle: "short" });
const date = format({ month: "short", day: "numeric" });
export const moment = (time_s) =>
  day(time_s) === day(Date.now() / 1000) ? minute(time_s) : `${date(time_s)}, ${minute(time_s)}`;

export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 1);
  if (whole < 60) return `${whole} s`;
  const [count, units] = whole < 3600 ? [whole, ["min", "s"]] : [Math.round(whole / 60), ["h", "min"]];
  return `${Math.floor(count / 60)} ${units[0]}${count % 60 ? ` ${count % 60} ${units[1]}` : ""}`;
}

/** Where a pointer is, in shares of an element's width and height. */
export function pointIn(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
}

/** The style that places a box, which is given in shares. */
export const placed = ([x1, y1, x2, y2]) => ({
  left: percent(x1),
  top: percent(y1),
  width: percent(x2 - x1),
  height: percent(y2 - y1),
});

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
