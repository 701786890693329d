// An lssl-edge model in the browser. This file is all that a page of your own needs.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";

export { Tensor } from "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs";

ort.env.wasm.numThreads = 1; // one crop is too little work to share

export class Matcher {
  /** From a Uint8Array with the model file. */
  static async load(bytes) {
    return new Matcher(await ort.InferenceSession.create(bytes));
  }

  constructor(session) {
    this.session = session;
    this.takesPixels = session.inputNames.includes("probe_rgb");
  }

  /** The vector of a one-sample tensor, as "probe" or "gallery". Await each call before the next. */
  async embed(side, sample) {
    const nothing = new ort.Tensor(sample.type, [], [0, ...sample.dims.slice(1)]);
    const feeds = {};
    for (const name of this.session.inputNames)
      feeds[name] = name.startsWith(side) ? sample : nothing;
    const results = await this.session.run(feeds, [`${side}_vector`]);
    return results[`${side}_vector`].data;
  }
}

/** uint8 [1,H,W,3] from a canvas's ImageData, of any size. */
export function pixels({ data, width, height }) {
  const rgb = new Uint8Array(width * height * 3);
  for (let from = 0, to = 0; from < data.length; from += 4) {
    rgb[to++] = data[from];
    rgb[to++] = data[from + 1];
    rgb[to++] = data[from + 2];
  }
  return new ort.Tensor("uint8", rgb, [1, height, width, 3]);
}

/** The mean evidence of a probe's vector against one person's gallery vectors. */
export function evidence(probe, vectors) {
  let sum = 0;
  for (const vector of vectors) probe.forEach((value, i) => (sum += value * vector[i]));
  return sum / vectors.length;
}

/** The evidence at which a stranger is taken for one of `people` with chance `falseAccept`. */
export const threshold = (people, falseAccept) => Math.log10(people / falseAccept);
