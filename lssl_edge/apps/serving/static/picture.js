// A camera's picture with its places on it. A place is { kind, name, corners }, in shares of it.
import { device } from "./device.js";
import { fill, h, percent } from "./ui.js";

/** A frame that takes the shape of its image, with layers over it. */
export function framed(look, image, ...layers) {
  const frame = h(`div.picture${look}`, {}, image, layers);
  image.draggable = false;
  image.onload = () => frame.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  return frame;
}

/** Show an image of the gallery as it is now. The old one stays until that has come. */
export async function renew(image, path, query = {}) {
  const src = `api/${path}?${new URLSearchParams({ ...query, revision: device.revision })}`;
  if (image.getAttribute("src") !== src || !image.naturalWidth) image.src = src;
  await image.decode().catch(() => {}); // A lost device is reported by its pulse.
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/** The outlines of places, and over them what `label` says of each line and area. */
export function outlines(places, label = ({ name }) => name) {
  const drawn = places.filter(({ corners }) => corners.length > 1);
  const tags = drawn
    .filter(({ kind, name }) => name && (kind === "line" || kind === "area"))
    .map((place) => {
      const [x, y] = place.corners.reduce((top, corner) => (corner[1] < top[1] ? corner : top));
      // This slides the tag along its corner, so that it stays inside the picture.
      const style = {
        left: percent(x),
        top: percent(y),
        translate: `${percent(-x)} ${y < 0.15 ? "0" : "-110%"}`,
      };
      return h(`span.tag.${place.kind}`, { style }, label(place));
    });
  return [drawn.map(outline), tags];
}

function outline({ kind, corners }) {
  if (kind !== "line") {
    const polygon = svg("polygon", { points: corners.join(" ") });
    return svg("svg", { class: kind, viewBox: "0 0 1 1", preserveAspectRatio: "none" }, polygon);
  }
  const [start, end] = corners;
  const to = (point, more) => {
    const [x1, y1, x2, y2] = [...start, ...point].map(percent);
    return svg("line", { x1, y1, x2, y2, ...more });
  };
  const middle = start.map((share, axis) => (share + end[axis]) / 2);
  return svg("svg", { class: kind }, to(end), to(middle, { "marker-end": "url(#inwards)" }));
}
