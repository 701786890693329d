// npm start [PORT]: serves the page on this machine alone. Any static web server would do.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";

const TYPES = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};
const SERVED = /^\/(node_modules\/onnxruntime-web\/dist\/)?\w[\w.-]*$/;

const server = createServer(async (request, response) => {
  const path = request.url.split("?")[0].replace(/^\/$/, "/index.html");
  const type = SERVED.test(path) && TYPES[extname(path)];
  const content = type && (await readFile(new URL(`.${path}`, import.meta.url)).catch(() => null));
  if (content) response.writeHead(200, { "Content-Type": type }).end(content);
  else response.writeHead(404).end();
});
server.on("error", (error) => {
  console.error(`error: ${error.message}. Give another port: npm start 8081`);
  process.exitCode = 1;
});
server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1", () => {
  console.log(`Open http://127.0.0.1:${server.address().port}/`);
});
