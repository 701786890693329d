// Open a model, and turn images or features into its vectors.
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";

// ONNX Runtime reads this as it loads, and otherwise reports its use to its makers.
process.env.ORT_DISABLE_TELEMETRY ??= "1";
const { default: ort } = await import("onnxruntime-node");

export const open = (model) => ort.InferenceSession.create(model);

export const takesPixels = (session) => session.inputNames.includes("probe_rgb");

/** The vector of one sample, as "probe" or as "gallery". The other side is an empty batch. */
export async function embed(session, side, sample) {
  const empty = new ort.Tensor(sample.type, [], [0, ...sample.dims.slice(1)]);
  const feeds = session.inputNames.map((name) => [name, name.startsWith(side) ? sample : empty]);
  const output = `${side}_vector`;
  return (await session.run(Object.fromEntries(feeds), [output]))[output].data;
}

export const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** [name, uint8 [1,H,W,3]] for each image. Only decoding happens here: the model resizes. */
export async function* readImages(path) {
  const isImage = (name) => /^[^.].*\.(png|jpe?g|webp|tiff?)$/i.test(name);
  const inside = () =>
    readdirSync(path)
      .filter(isImage)
      .sort()
      .map((name) => join(path, name));
  for (const file of statSync(path).isDirectory() ? inside() : [path]) {
    const upright = sharp(file, { ignoreIcc: true }).rotate().flatten({ background: "grey" });
    const { data, info } = await upright
      .raw()
      .toBuffer({ resolveWithObject: true })
      .catch(() => {
        throw new Error(
          `${file}: cannot be decoded. This model takes PNG, JPEG, WebP or TIFF images.`,
        );
      });
    yield [file, new ort.Tensor("uint8", data, [1, info.height, info.width, 3])];
  }
}

/** [name, float32 [1,D]] for each row of a .npy file. */
export function* readFeatures(path) {
  const bytes = path.endsWith(".npy") ? readFileSync(path) : Buffer.alloc(0);
  const start = bytes.indexOf("\n", 10) + 1;
  const header = bytes.toString("latin1", 0, start).match(/'<f4'.*False.*\((\d+), (\d+)\)/);
  if (!header) {
    throw new Error(
      `${path}: this model takes features from \`lssl-edge extract\`. For images, run: ` +
        "lssl-edge export MODEL -o pixels.onnx --input pixels",
    );
  }
  const [rows, width] = header.slice(1).map(Number);
  const values = new Float32Array(Uint8Array.from(bytes.subarray(start)).buffer);
  for (let row = 0; row < rows; row++) {
    const features = values.slice(row * width, (row + 1) * width);
    yield [`${path}:${row}`, new ort.Tensor("float32", features, [1, width])];
  }
}
